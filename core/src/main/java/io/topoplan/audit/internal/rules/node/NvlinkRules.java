package io.topoplan.audit.internal.rules.node;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.DeviceId;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Connectivity;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Checks the health of a node's NVLinks. */
public final class NvlinkRules {
  /** A cube mesh mixes single and double links by design. No healthy board mixes wider ones. */
  private static final int WIDEST_IN_A_MESH = 2;

  /** Bridges join four cards at most, so a larger group is behind NVSwitch, which joins all. */
  private static final int MAX_BRIDGED = 4;

  private NvlinkRules() {}

  /** Finds GPUs with fewer NVLinks than identical GPUs have, or than the baseline had. */
  public static void nvlinkDegraded(Evidence evidence, Verdict verdict) {
    for (Hardware.Kind kind : evidence.hardware().withGpus()) {
      Topology node = kind.node();
      List<String> quotes = new ArrayList<>();
      node.diagnostics().stream()
          .filter(each -> each.kind() == Diagnostic.Kind.NVLINKS_DOWN)
          .forEach(each -> quotes.add(each.text()));
      boolean showsLinks = verdict.checks(Connectivity.showsLinks(node));
      Stream<Gpu> whole =
          node.gpus().stream().filter(gpu -> gpu.usable() && !gpu.migEnabled().orElse(false));
      for (List<Gpu> identical : Groups.by(whole, Gpu::model)) {
        fewerActive(identical, quotes, verdict);
        if (showsLinks) {
          narrowerPaths(node, identical, quotes);
        }
      }
      Topology baseline = evidence.baseline().orElse(null);
      if (baseline != null && showsLinks && baseline.gpuIds().equals(node.gpuIds())) {
        for (DevicePath path : pairs(node, node.gpus()).toList()) {
          DevicePath before = baseline.path(path.a(), path.b());
          if (path.links() < before.links()) {
            quotes.add(Hardware.quote(path) + ", and was " + before.label());
          }
        }
      }
      if (!quotes.isEmpty()) {
        verdict
            .fire(
                "Some NVLinks are not up.",
                "Reseat the bridge or, behind NVSwitch, check the fabric manager. These show"
                    + " which links are down:",
                "nvidia-smi nvlink --status; systemctl status nvidia-fabricmanager")
            .of(kind.subjects())
            .quoting(quotes);
      }
    }
  }

  /** Finds GPUs with fewer active links. One with none may simply have no bridge. */
  private static void fewerActive(List<Gpu> identical, List<String> quotes, Verdict verdict) {
    int most =
        identical.stream().mapToInt(gpu -> gpu.activeNvlinks().orElse(0)).max().orElseThrow();
    long linked = identical.stream().filter(gpu -> gpu.activeNvlinks().orElse(0) > 0).count();
    verdict.checks(most > 0);
    for (Gpu gpu : identical) {
      int active = gpu.activeNvlinks().orElse(most);
      if (active < most && (active > 0 || linked > MAX_BRIDGED)) {
        quotes.add(
            gpu.id() + " has " + active + " active NVLinks, and identical GPUs have " + most);
      }
    }
  }

  private static Stream<DevicePath> pairs(Topology node, List<Gpu> gpus) {
    List<GpuId> ids = gpus.stream().map(Gpu::id).toList();
    return ids.stream()
        .flatMap(a -> ids.stream().filter(b -> b.index() > a.index()).map(b -> node.path(a, b)));
  }

  /** Finds pairs with fewer links than others, and GPUs that an NVSwitch does not reach. */
  private static void narrowerPaths(Topology node, List<Gpu> identical, List<String> quotes) {
    List<DevicePath> linked =
        pairs(node, identical).filter(path -> path.pathClass() == PathClass.NVLINK).toList();
    int widest = linked.stream().mapToInt(DevicePath::links).max().orElse(0);
    Multiset<DeviceId> peers =
        HashMultiset.create(
            linked.stream().flatMap(path -> Stream.of(path.a(), path.b())).toList());
    boolean bridged = identical.get(0).model().filter(model -> model.contains("RTX")).isPresent();
    if (widest > WIDEST_IN_A_MESH || bridged) {
      linked.stream()
          .filter(path -> path.links() < widest)
          .forEach(path -> quotes.add(Hardware.quote(path) + ", and other pairs are NV" + widest));
    }
    if (widest > WIDEST_IN_A_MESH
        && peers.stream().anyMatch(gpu -> peers.count(gpu) >= MAX_BRIDGED)) {
      identical.stream()
          .filter(gpu -> !peers.contains(gpu.id()))
          .forEach(gpu -> quotes.add(gpu.id() + " has no NVLink, and the others are NV" + widest));
    }
  }
}
