package io.topoplan.read.internal.merge;

import com.google.common.base.Strings;
import com.google.common.collect.Iterables;
import io.topoplan.model.Assumption;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.Link;
import io.topoplan.model.PathClass;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.FabricLink;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.PairFact;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jgrapht.alg.util.UnionFind;

/**
 * Works out how many XGMI links join each two AMD GPUs.
 *
 * <p>Sources tell this in three degrees. KFD, {@code rocm-smi --shownodesbw} and recent RCCL count
 * the links. The Weight table and older RCCL tell only which pairs are linked directly. hwloc and
 * the table of link types tell only which GPUs are in one hive. What the best source leaves open is
 * filled in from the published wiring of the model, as an assumption.
 */
final class XgmiLinks {
  static final String SHOWS_WIDTHS = "rocm-smi --shownodesbw";

  /**
   * The links between the eight dies of four MI250 or MI250X modules, from Frontier's user guide.
   */
  private static final List<String> MI250 =
      List.of(
          "04100020",
          "40010100",
          "10042000",
          "01400001",
          "00200410",
          "01004001",
          "20001004",
          "00010140");

  private static final int BETWEEN_DIES = 4;
  private static final int BETWEEN_MI300A = 2;

  private final List<JoinedDevice> gpus;
  private final Notes notes;
  private final int[][] counts;
  private final boolean[][] inOneHive;

  XgmiLinks(List<Facts> sources, Devices devices, StatedPairs stated, Notes notes) {
    this.gpus = devices.gpus.stream().filter(gpu -> gpu.vendor() == Vendor.AMD).toList();
    this.notes = notes;
    this.counts = new int[gpus.size()][gpus.size()];
    this.inOneHive = new boolean[gpus.size()][gpus.size()];
    if (gpus.isEmpty()) {
      return;
    }
    Facts counting =
        Trust.firstWhere(sources, facts -> links(facts).anyMatch(XgmiLinks::isCounted));
    Facts best =
        counting != null
            ? counting
            : Trust.firstWhere(sources, facts -> links(facts).findAny().isPresent());
    for (FabricLink link : best == null ? List.<FabricLink>of() : links(best).toList()) {
      int a = Iterables.indexOf(gpus, gpu -> gpu == devices.of(link.gpu()));
      int b = Iterables.indexOf(gpus, gpu -> gpu == devices.of(link.peer()));
      if (a >= 0 && b >= 0 && a != b) {
        counts[a][b] = counts[b][a] = link.count();
      }
    }
    forEachPair(
        (a, b) -> {
          PairFact pair = stated.of(gpus.get(a), gpus.get(b)).fabric;
          inOneHive[a][b] = pair != null && pair.pathClass() == PathClass.XGMI;
          if (inOneHive[a][b] && best == null) {
            counts[a][b] = 1;
          }
        });
    if (counting == null) {
      assumeWidths();
    }
  }

  private static Stream<FabricLink> links(Facts facts) {
    return facts.fabricLinks.stream().filter(link -> link.kind() == Link.Kind.XGMI);
  }

  /** Sources that cannot count give 1 for every link, and no rate. */
  private static boolean isCounted(FabricLink link) {
    return link.count() > 1 || link.gpu().fabricGigabytesPerLink != null;
  }

  private void assumeWidths() {
    boolean isMesh = hasEachGpu(gpus.size() - 1);
    boolean eightDies =
        gpus.size() == MI250.size()
            && gpus.stream()
                .allMatch(
                    gpu ->
                        gpu.generation() == GpuGeneration.CDNA2
                            || (gpu.generation() == null && !isMesh));
    if (eightDies
        && (isMesh || IntStream.range(0, gpus.size()).allMatch(this::isLinkedAsPublished))) {
      forEachPair((a, b) -> counts[a][b] = MI250.get(a).charAt(b) - '0');
      assume(
          "The dies are taken to be linked as in Frontier's MI250X nodes: by four XGMI links within"
              + " a module, and by at most two between modules.");
    } else if (eightDies
        && hasEachGpu(3)
        && IntStream.range(0, gpus.size()).allMatch(die -> counts[die][die ^ 1] > 0)) {
      forEachPair((a, b) -> counts[a][b] = b == (a ^ 1) ? BETWEEN_DIES : counts[a][b]);
      assume(
          "GPUs 0 and 1, and so on, are taken to be the dies of one MI250, with four XGMI links.");
    } else if (isMesh
        && gpus.size() > 1
        && gpus.stream()
            .allMatch(gpu -> Strings.nullToEmpty(gpu.get(GpuField.MODEL)).contains("MI300A"))) {
      forEachPair((a, b) -> counts[a][b] = BETWEEN_MI300A);
      assume("Each two MI300A are taken to have two XGMI links.");
    }
  }

  private boolean hasEachGpu(int peers) {
    return Arrays.stream(counts).allMatch(row -> Arrays.stream(row).sum() == peers);
  }

  private boolean isLinkedAsPublished(int die) {
    return IntStream.range(0, gpus.size())
        .allMatch(other -> (counts[die][other] > 0) == (MI250.get(die).charAt(other) != '0'));
  }

  private void assume(String text) {
    notes.assume(Assumption.Fact.FABRIC_WIDTH, text, SHOWS_WIDTHS);
  }

  /**
   * Returns the number of links of each two GPUs of one hive; 0 where other GPUs forward for them.
   */
  Map<List<JoinedDevice>, Integer> counts() {
    Map<List<JoinedDevice>, Integer> byPair = new LinkedHashMap<>();
    if (gpus.isEmpty()) {
      return byPair;
    }
    UnionFind<JoinedDevice> hives = new UnionFind<>(new LinkedHashSet<>(gpus));
    forEachPair(
        (a, b) -> {
          if (counts[a][b] > 0 || inOneHive[a][b]) {
            hives.union(gpus.get(a), gpus.get(b));
          }
        });
    forEachPair(
        (a, b) -> {
          if (a < b && hives.inSameSet(gpus.get(a), gpus.get(b))) {
            byPair.put(List.of(gpus.get(a), gpus.get(b)), counts[a][b]);
          }
        });
    return byPair;
  }

  private void forEachPair(BiConsumer<Integer, Integer> action) {
    for (int a = 0; a < gpus.size(); a++) {
      for (int b = 0; b < gpus.size(); b++) {
        if (a != b) {
          action.accept(a, b);
        }
      }
    }
  }
}
