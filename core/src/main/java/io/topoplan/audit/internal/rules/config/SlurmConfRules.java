package io.topoplan.audit.internal.rules.config;

import static java.util.stream.Collectors.toSet;

import com.google.common.primitives.Longs;
import io.topoplan.audit.internal.facts.ConfigValues;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.SlurmSite;
import io.topoplan.audit.internal.facts.SlurmState;
import io.topoplan.audit.internal.facts.SlurmdView;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.UsageException;
import io.topoplan.model.Assumption;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SocketLayout;
import io.topoplan.slurm.internal.SlurmFeature;
import io.topoplan.slurm.internal.node.NodeMemory;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Rules on slurm.conf and cgroup.conf. */
public final class SlurmConfRules {
  private static final String LAYOUT_KEYS =
      "CPUs|Procs|Boards|Sockets|SocketsPerBoard|CoresPerSocket|ThreadsPerCore";
  private static final String CGROUP_FIX =
      Fix.of(
          "The first line belongs in slurm.conf, the others in cgroup.conf. Ranks that each get one"
              + " GPU by --gpus-per-task then cannot reach their peers; such jobs need"
              + " --gpus-per-node.",
          "TaskPlugin=task/affinity,task/cgroup",
          "ConstrainCores=yes",
          "ConstrainDevices=yes");

  private SlurmConfRules() {}

  /** Finds a node whose sockets, cores or threads are not what Slurm is told. */
  public static void nodeLayoutMismatch(Evidence evidence, Verdict verdict) {
    DrainReasons.report(evidence, DrainReasons.Cause.LAYOUT, verdict);
    for (ConfiguredNode node : evidence.site().nodes()) {
      SocketLayout declared = node.layout().orElse(null);
      SocketLayout real = node.realLayout().orElse(null);
      if (declared != null
          && real != null
          && verdict.checks(true)
          && !fits(declared, real, node.hardware().get(), evidence.site().splitsSockets(node))) {
        String line =
            ConfigValues.rewritten(node.line().orElseThrow(), LAYOUT_KEYS, layoutKeys(real));
        fireLayout(verdict, declared, real, line)
            .of(node.subjects())
            .quoting(node.quotes(List.of()));
      }
    }
    for (SlurmState.Node node : evidence.slurm().nodes()) {
      SocketLayout real = node.hardware().flatMap(SlurmdView::layoutOf).orElse(null);
      if (real != null
          && verdict.checks(true)
          && !fits(node.layout(), real, node.hardware().get(), false)) {
        fireLayout(verdict, node.layout(), real, layoutKeys(real))
            .of(Subject.host(node.name()))
            .quoting(node.line());
      }
    }
  }

  /** Returns whether a declared layout is the real one, or one of the usual ways to restate it. */
  private static boolean fits(
      SocketLayout declared, SocketLayout real, Topology hardware, boolean splitsSockets) {
    boolean sockets =
        declared.sockets() == real.sockets()
            || declared.sockets() == Cpus.ofEach(hardware.numaNodes()).size()
            || declared.sockets() == hardware.cpus().l3Caches().size()
            || (splitsSockets && declared.sockets() % real.sockets() == 0);
    // A site declares one thread for each core in order to allocate whole cores.
    boolean threads =
        declared.threadsPerCore() == real.threadsPerCore() || declared.threadsPerCore() == 1;
    return sockets && threads && declared.cores() == real.cores();
  }

  private static String layoutKeys(SocketLayout layout) {
    return "Sockets=%s CoresPerSocket=%s ThreadsPerCore=%s"
        .formatted(layout.sockets(), layout.coresPerSocket(), layout.threadsPerCore());
  }

  private static Fault fireLayout(
      Verdict verdict, SocketLayout declared, SocketLayout real, String line) {
    String text =
        "Slurm is told of %s (sockets x cores x threads), but the node has %s"
            .formatted(declared, real);
    return verdict.fire(
        text + ", so it cannot keep jobs beside their GPUs.",
        "In slurm.conf, replace the node line, or its layout, with:",
        line);
  }

  /** Finds a node with less memory than its line gives, which Slurm refuses. */
  public static void nodeMemoryMismatch(Evidence evidence, Verdict verdict) {
    DrainReasons.report(evidence, DrainReasons.Cause.MEMORY, verdict);
    boolean believed =
        evidence.site().setting("SlurmdParameters").orElse("").contains("config_overrides");
    for (ConfiguredNode node : evidence.site().nodes()) {
      Long declared =
          node.line().flatMap(line -> line.get("RealMemory")).map(Longs::tryParse).orElse(null);
      Topology hardware =
          node.hardware()
              .filter(
                  known ->
                      known.memoryBytes().isPresent()
                          && known.assumptionsAbout(Assumption.Fact.MEMORY).isEmpty())
              .orElse(null);
      if (declared != null
          && hardware != null
          && verdict.checks(true)
          && !believed
          && declared > hardware.memoryBytes().orElseThrow() >> 20) {
        long safe = NodeMemory.of(hardware, SlurmOptions.builder().build()).forSlurm();
        verdict
            .fire(
                "RealMemory is "
                    + declared
                    + ", but the node has "
                    + (hardware.memoryBytes().orElseThrow() >> 20)
                    + " MiB, so Slurm refuses it.",
                "In slurm.conf, unless a DIMM has failed, replace the node line with:",
                ConfigValues.rewritten(
                    node.line().orElseThrow(), "RealMemory", "RealMemory=" + safe))
            .of(node.subjects())
            .quoting(node.quotes(List.of()));
      }
    }
  }

  /** Finds shared GPU nodes on which jobs can use each other's cores and GPUs. */
  public static void cgroupNotEnforced(Evidence evidence, Verdict verdict) {
    SlurmSite site = evidence.site();
    ConfigFile cgroup = site.cgroupConf().orElse(null);
    boolean whole = site.isComplete();
    if (verdict.checks(!sharesGpuNodes(site) || allocatesWholeNodes(site))) {
      return;
    }
    verdict.checks(whole && cgroup != null);
    List<String> lacking = new ArrayList<>();
    if (whole && !site.setting("TaskPlugin").orElse("").contains("cgroup")) {
      lacking.add("slurm.conf has TaskPlugin=" + site.setting("TaskPlugin").orElse("(unset)"));
    }
    for (String key : List.of("ConstrainCores", "ConstrainDevices")) {
      if (cgroup != null && !ConfigValues.isOn(cgroup, key)) {
        lacking.add("cgroup.conf has " + key + "=" + cgroup.setting(key).orElse("(unset)"));
      }
    }
    if (!lacking.isEmpty()) {
      String only =
          lacking.size() > 1 || lacking.get(0).startsWith("slurm.conf")
              ? "cores and GPUs"
              : lacking.get(0).contains("Cores") ? "cores" : "GPUs";
      String text =
          "Jobs share GPU nodes, but cgroups do not confine each to its own " + only + ".";
      verdict.fire(text, CGROUP_FIX).likelyIf(!whole).quoting(lacking);
    }
  }

  /** Returns whether Slurm uses select/linear, which was the default before 23.11. */
  private static boolean allocatesWholeNodes(SlurmSite site) {
    return site.setting("SelectType")
        .map(type -> type.contains("linear"))
        .orElse(
            site.isComplete() && SlurmFeature.CONS_TRES_BY_DEFAULT.isMissingFrom(site.version()));
  }

  private static boolean sharesGpuNodes(SlurmSite site) {
    Set<String> gpuHosts =
        site.nodes().stream()
            .filter(ConfiguredNode::hasGpus)
            .flatMap(node -> node.hosts().stream())
            .collect(toSet());
    List<ConfigLine> partitions =
        site.slurmConf().stream()
            .flatMap(file -> file.lines().stream())
            .filter(line -> line.get("PartitionName").isPresent())
            .toList();
    List<ConfigLine> shared = partitions.stream().filter(line -> !isExclusive(line)).toList();
    Set<String> hosts =
        site.nodes().stream().flatMap(node -> node.hosts().stream()).collect(toSet());
    boolean noGpus =
        gpuHosts.isEmpty() && site.nodes().stream().anyMatch(node -> node.line().isPresent());
    return !noGpus
        && (partitions.isEmpty()
            || shared.stream()
                .anyMatch(line -> mayHave(line.get("Nodes").orElse(""), gpuHosts, hosts)));
  }

  private static boolean isExclusive(ConfigLine partition) {
    Optional<String> sharing = partition.get("OverSubscribe").or(() -> partition.get("Shared"));
    return sharing.orElse("").equalsIgnoreCase("EXCLUSIVE")
        || partition.get("Exclusive").orElse("").matches("(?i)node|topo");
  }

  /** Returns whether a partition may have a GPU node. An unknown name is ALL or a NodeSet. */
  private static boolean mayHave(String nodes, Set<String> gpuHosts, Set<String> hosts) {
    try {
      return HostList.expand(nodes).stream()
          .anyMatch(name -> gpuHosts.contains(name) || !hosts.contains(name));
    } catch (UsageException malformed) {
      return true;
    }
  }
}
