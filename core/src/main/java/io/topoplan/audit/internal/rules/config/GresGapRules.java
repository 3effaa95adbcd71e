package io.topoplan.audit.internal.rules.config;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.GresLine;
import io.topoplan.audit.internal.facts.SlurmSite;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Regeneration;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Connectivity;
import io.topoplan.slurm.SocketLayout;
import io.topoplan.slurm.internal.SlurmFeature;
import java.util.List;
import java.util.stream.Stream;

/** Finds what gres.conf leaves out, so that Slurm places GPUs badly without complaint. */
public final class GresGapRules {
  private GresGapRules() {}

  private static Stream<ConfiguredNode> withListedGpus(SlurmSite site) {
    return site.nodes().stream().filter(node -> !node.gpuLines().isEmpty() && !node.autoDetects());
  }

  private static List<GresLine> without(ConfiguredNode node, String... keys) {
    return node.gpuLines().stream()
        .filter(line -> Stream.of(keys).allMatch(key -> line.line().get(key).isEmpty()))
        .toList();
  }

  /** Finds GPUs that have no {@code Cores=} on a node with several sockets. */
  public static void gresCoresMissing(Evidence evidence, Verdict verdict) {
    for (ConfiguredNode node : withListedGpus(evidence.site()).toList()) {
      List<GresLine> lacking = without(node, "Cores", "CPUs");
      SocketLayout layout = node.layoutOfCores().orElse(null);
      if (verdict.checks(lacking.isEmpty() || (layout != null && layout.sockets() == 1))) {
        continue;
      }
      // A virtual machine may have several sockets, and every GPU near all of them.
      List<CpuSet> near =
          node.hardware().stream()
              .flatMap(hardware -> hardware.gpus().stream())
              .flatMap(
                  gpu -> layout == null ? Stream.empty() : node.coresNear(gpu, layout).stream())
              .toList();
      verdict.doubts(!verdict.checks(!near.isEmpty()));
      if (layout != null
          && near.stream().anyMatch(cores -> ConfiguredNode.socketsOf(cores, layout).size() == 1)) {
        fire(
            "GPUs on a node with several sockets have no Cores=, so their jobs get cores on any.",
            "",
            "Cores=",
            node,
            evidence.site(),
            verdict);
      }
    }
  }

  /** Finds unequally linked GPUs that Slurm is not told of, or is told of to their harm. */
  public static void gresLinksMissing(Evidence evidence, Verdict verdict) {
    SlurmSite site = evidence.site();
    boolean lacksScript =
        site.isComplete() && !site.setting("JobSubmitPlugins").orElse("").contains("lua");
    for (ConfiguredNode node : withListedGpus(site).toList()) {
      if (verdict.checks(without(node, "Links", "Link").isEmpty())) {
        if (lacksScript
            && SlurmFeature.LINKS_MISLEAD_GRES.isIn(site.version())
            && statesUnequalLinks(node)) {
          verdict
              .fire(
                  "With these Links=, Slurm 24.05 and later give a job that asks with --gres the"
                      + " least linked GPUs, unless a job_submit script asks with --gpus for it.",
                  "This writes such a script, and says how to install it. On the node:",
                  Regeneration.command(site))
              .of(node.subjects())
              .quoting(node.gpuLines().get(0).quote());
        }
        continue;
      }
      Topology hardware = node.hardware().filter(Connectivity::showsLinks).orElse(null);
      verdict.doubts(!verdict.checks(hardware != null || node.listedCount() <= 2));
      if (hardware != null && linksDecide(node, hardware)) {
        String script =
            SlurmFeature.LINKS_MISLEAD_GRES.isMissingFrom(site.version())
                ? ""
                : " From Slurm 24.05 they need the job_submit.lua that `topoplan slurm` writes.";
        fire(
            "Only some of the GPUs are linked to each other, and without Links= Slurm cannot choose"
                + " those.",
            script,
            "Links=",
            node,
            site,
            verdict);
      }
    }
  }

  private static boolean statesUnequalLinks(ConfiguredNode node) {
    return node.gpuLines().stream()
            .flatMap(
                line ->
                    Splitter.on(',')
                        .omitEmptyStrings()
                        .splitToStream(line.line().get("Links").orElse("")))
            .filter(value -> !value.equals("-1"))
            .distinct()
            .count()
        > 1;
  }

  /**
   * Slurm chooses sockets first. On NUMA nodes of one or two GPUs, links have nothing to decide.
   */
  private static boolean linksDecide(ConfiguredNode node, Topology hardware) {
    int sockets = node.layoutOfCores().map(SocketLayout::sockets).orElse(1);
    boolean numaSockets = sockets > node.realLayout().map(SocketLayout::sockets).orElse(sockets);
    return !(numaSockets && node.listedCount() <= 2 * sockets)
        && hardware.paths().stream()
                .filter(path -> path.b() instanceof GpuId)
                .map(DevicePath::links)
                .distinct()
                .count()
            > 1;
  }

  private static void fire(
      String text,
      String caveat,
      String key,
      ConfiguredNode node,
      SlurmSite site,
      Verdict verdict) {
    List<String> lines = Regeneration.gresLines(node, site);
    boolean assumed =
        node.hardware().orElseThrow().gpus().stream().anyMatch(gpu -> gpu.minor().isEmpty());
    String fix =
        lines.isEmpty() || !lines.get(0).contains(key)
            ? Fix.of("On the node, write the lines anew:", Regeneration.command(site))
            : Fix.of(
                "In gres.conf, replace those lines with these."
                    + (assumed
                        ? " They take the device files to follow PCI order; `topoplan slurm` on the"
                            + " node does not need to."
                        : "")
                    + caveat,
                lines.toArray(String[]::new));
    verdict
        .fire(text, fix)
        .of(node.subjects())
        .quoting(Lists.transform(node.gpuLines(), GresLine::quote));
  }
}
