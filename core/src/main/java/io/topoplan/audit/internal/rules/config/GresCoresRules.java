package io.topoplan.audit.internal.rules.config;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.ConfigValues;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.GresLine;
import io.topoplan.audit.internal.facts.SlurmSite;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Regeneration;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmVersion;
import io.topoplan.slurm.SocketLayout;
import io.topoplan.slurm.internal.SlurmFeature;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** Rules on {@code Cores=} in gres.conf. Their fix is the corrected lines. */
public final class GresCoresRules {
  private static final String WRONG_SOCKET =
      "Cores= names another socket than the one that the GPU is on, so Slurm gives its jobs far"
          + " cores.";
  private static final String PART_REFUSED =
      " Slurm refuses the node from 24.11, and before that takes each socket that the list touches"
          + " as a whole.";
  private static final String SEVERAL =
      "Cores= has several sockets but not all. Slurm refuses the node from 25.11.";

  private GresCoresRules() {}

  /** Finds core numbers that do not exist, usually because they are Linux CPU numbers. */
  public static void gresCoresOutOfRange(Evidence evidence, Verdict verdict) {
    for (ConfiguredNode node : evidence.site().nodes()) {
      SocketLayout layout = node.layoutOfCores().orElse(null);
      verdict.doubts(layout == null && node.hasCores());
      if (layout != null && verdict.checks(node.hasCores())) {
        String text =
            "Cores= goes beyond the node's cores, which Slurm numbers 0 to "
                + (layout.cores() - 1)
                + ". Slurm ignores such a line's affinity, or from 24.11 refuses the node.";
        List<GresLine> wrong =
            node.gpuLines().stream().filter(line -> line.isOutOfRange(layout)).toList();
        boolean tolerated =
            SlurmFeature.CORES_MUST_BE_WHOLE_SOCKETS.isMissingFrom(evidence.site().version());
        report(verdict, tolerated ? Level.WARNING : Level.ERROR, text, node, layout, wrong);
      }
    }
  }

  /** Finds a {@code Cores=} that is neither exactly one socket nor all cores. */
  public static void gresCoresNotSocket(Evidence evidence, Verdict verdict) {
    DrainReasons.report(evidence, DrainReasons.Cause.CORES, verdict);
    Optional<SlurmVersion> version = evidence.site().version();
    boolean refusesParts = !SlurmFeature.CORES_MUST_BE_WHOLE_SOCKETS.isMissingFrom(version);
    boolean wantsOne = SlurmFeature.CORES_MUST_BE_ONE_SOCKET.isIn(version);
    for (ConfiguredNode node : evidence.site().nodes()) {
      SocketLayout layout = node.layoutOfCores().orElse(null);
      verdict.doubts(layout == null && node.hasCores());
      if (layout == null
          || !verdict.checks(
              node.hasCores() || (node.autoDetects() && node.realLayout().isPresent()))) {
        continue;
      }
      // Before 25.11, and with no node line, the sockets are those that slurmd detects.
      boolean anyPart =
          node.line().isEmpty()
              ? evidence.site().slurmConf().isEmpty() && hasNumaSockets(node)
              : !wantsOne && evidence.site().splitsSockets(node);
      if (version.isPresent()
          && refusesParts
          && !wantsOne
          && evidence.site().isComplete()
          && !evidence.site().splitsSockets(node)) {
        checkNumaAsSockets(node, layout, verdict);
      }
      if (node.autoDetects()) {
        checkDetected(
            node,
            layout,
            version.isPresent() && refusesParts && !anyPart,
            detectedFix(node, evidence.site()),
            verdict);
      }
      List<GresLine> parts = new ArrayList<>();
      List<GresLine> several = new ArrayList<>();
      for (GresLine line : node.gpuLines()) {
        CpuSet cores = line.cores().orElse(null);
        if (cores == null || line.isOutOfRange(layout) || cores.size() == layout.cores()) {
          continue;
        }
        int sockets = ConfiguredNode.socketsOf(cores, layout).size();
        if (sockets * layout.coresPerSocket() != cores.size()
            && !(anyPart && isEvenPart(cores, layout))) {
          parts.add(line);
        } else if (sockets > 1 && (wantsOne || version.isEmpty())) {
          several.add(line);
        }
      }
      String isPart = "Cores= has only part of a socket of " + layout.coresPerSocket() + " cores.";
      Level ofPart = refusesParts ? Level.ERROR : Level.WARNING;
      report(verdict, ofPart, isPart + PART_REFUSED, node, layout, parts);
      report(verdict, wantsOne ? Level.ERROR : Level.WARNING, SEVERAL, node, layout, several);
    }
  }

  /** Fires if the node line declares NUMA nodes as sockets, but slurmd is not told to. */
  private static void checkNumaAsSockets(
      ConfiguredNode node, SocketLayout layout, Verdict verdict) {
    int packages = node.realLayout().orElse(layout).sockets();
    if (packages < layout.sockets()
        && hasNumaSockets(node)
        && node.gpuLines().stream()
            .flatMap(line -> line.cores().stream())
            .anyMatch(cores -> cores.size() == layout.coresPerSocket())) {
      verdict
          .fire(
              "The node line calls NUMA nodes sockets, but this Slurm judges Cores= by the "
                  + packages
                  + " that slurmd detects, and refuses the node.",
              "In slurm.conf; it holds for every node:",
              "SlurmdParameters=numa_node_as_socket")
          .of(node.subjects())
          .quoting(node.quotes(List.of()));
    }
  }

  private static boolean hasNumaSockets(ConfiguredNode node) {
    return node.hardware()
        .filter(known -> Cpus.ofEach(known.numaNodes()).size() > known.cpus().packages().size())
        .isPresent();
  }

  /** Returns whether the cores are an aligned half, quarter or similar part of a socket. */
  private static boolean isEvenPart(CpuSet cores, SocketLayout layout) {
    return cores.ranges().size() == 1
        && layout.coresPerSocket() % cores.size() == 0
        && cores.first() % cores.size() == 0;
  }

  /** Finds a {@code Cores=} on another socket than its GPU, which Slurm does not notice. */
  public static void gresCoresWrongSocket(Evidence evidence, Verdict verdict) {
    for (ConfiguredNode node : evidence.site().nodes()) {
      SocketLayout layout = node.layoutOfCores().orElse(null);
      if (layout != null) {
        List<GresLine> wrong =
            node.gpuLines().stream()
                .filter(line -> isOnWrongSocket(line, node, layout, verdict))
                .toList();
        report(verdict, Level.ERROR, WRONG_SOCKET, node, layout, wrong);
      }
    }
  }

  private static boolean isOnWrongSocket(
      GresLine line, ConfiguredNode node, SocketLayout layout, Verdict verdict) {
    return line.files().stream()
        .flatMap(file -> node.socketOf(file, layout).stream())
        .filter(socket -> verdict.checks(line.cores().isPresent()))
        .anyMatch(socket -> !line.cores().get().intersects(layout.coresOf(socket).indexes()));
  }

  /** Checks the cores that AutoDetect will find: a NUMA node's, which need not be a socket's. */
  private static void checkDetected(
      ConfiguredNode node, SocketLayout layout, boolean refusesParts, String fix, Verdict verdict) {
    for (Gpu gpu : node.hardware().map(Topology::gpus).orElse(List.of())) {
      CpuSet detected = node.coresNear(gpu, layout).orElse(CpuSet.empty());
      String quote = "near " + gpu.id() + " are Slurm's cores " + detected;
      if (refusesParts && detected.size() % layout.coresPerSocket() != 0) {
        String text = "AutoDetect finds only part of a socket, which Slurm refuses from 24.11.";
        fireDetected(text, fix, node, verdict).quoting(quote);
      }
      for (GresLine line : node.gpuLines()) {
        if (!detected.isEmpty()
            && gpu.deviceFile().filter(line.files()::contains).isPresent()
            && !line.cores().orElse(detected).equals(detected)) {
          String text = "Cores= is not what AutoDetect finds, so Slurm drops the GPU.";
          fireDetected(text, fix, node, verdict).quoting(line.quote() + "; " + quote);
        }
      }
    }
  }

  private static Fault fireDetected(String text, String fix, ConfiguredNode node, Verdict verdict) {
    return verdict.fire(text, fix).of(node.subjects()).likelyIf(true);
  }

  private static String detectedFix(ConfiguredNode node, SlurmSite site) {
    return node.hardware().stream()
            .flatMap(hardware -> hardware.gpus().stream())
            .anyMatch(gpu -> gpu.migEnabled().orElse(false))
        ? Fix.of(
            "MIG needs AutoDetect, so make NUMA nodes Slurm's sockets. On the node:",
            Regeneration.command(site, "--numa-as-socket"))
        : Fix.of(
            "Turn AutoDetect off for the node, and list its GPUs with whole sockets. On the node:",
            Regeneration.command(site));
  }

  /** Fires once for all of a node's faulty lines, with their replacements as the fix. */
  private static void report(
      Verdict verdict,
      Level level,
      String text,
      ConfiguredNode node,
      SocketLayout layout,
      List<GresLine> faulty) {
    if (faulty.isEmpty()) {
      return;
    }
    boolean settled =
        faulty.stream()
            .flatMap(each -> each.files().stream())
            .allMatch(file -> node.socketOf(file, layout).isPresent());
    String advice =
        "In gres.conf, replace those lines with these. Cores counts Slurm's cores, socket by"
            + " socket, without threads."
            + (settled
                ? " Check again after a reboot, which can renumber the device files."
                : " Which socket each GPU is on was not checked; `topoplan slurm` on the node"
                    + " tells.");
    List<String> lines = new ArrayList<>();
    if (node.autoDetects()) {
      advice +=
          " AutoDetect must be off for them, since Slurm drops a GPU whose Cores= are not the"
              + " detected ones; then every GPU needs a line.";
      lines.add(
          (node.hosts().isEmpty() ? "" : "NodeName=" + HostList.collapse(node.hosts()) + " ")
              + "AutoDetect=off");
    }
    faulty.forEach(each -> lines.addAll(corrected(each, node, layout)));
    verdict
        .fire(level, text, Fix.of(advice, lines.toArray(String[]::new)))
        .of(node.subjects())
        .quoting(node.quotes(faulty));
  }

  /** Returns the line, or one for each of its files, with the cores that the hardware calls for. */
  private static List<String> corrected(GresLine line, ConfiguredNode node, SocketLayout layout) {
    List<String> files = line.files();
    List<Integer> sockets =
        files.stream().flatMap(file -> node.socketOf(file, layout).stream()).toList();
    if (sockets.size() == files.size() && Set.copyOf(sockets).size() > 1) {
      return IntStream.range(0, files.size())
          .mapToObj(i -> "File=" + files.get(i) + " Cores=" + layout.coresOf(sockets.get(i)))
          .map(keys -> ConfigValues.rewritten(line.line(), "Cores|CPUs|Files?|Count", keys))
          .toList();
    }
    CpuSet meant = ConfiguredNode.socketsOf(line.cores().orElse(CpuSet.empty()), layout);
    // Lines that all name the same few cores were not written with the GPUs' sockets in mind.
    boolean placeholder =
        layout.sockets() > 1
            && node.listedCount() > 1
            && node.gpuLines().stream().map(GresLine::cores).distinct().count() == 1;
    String cores =
        !sockets.isEmpty() || (meant.size() == 1 && !placeholder)
            ? "Cores=" + layout.coresOf(sockets.isEmpty() ? meant.first() : sockets.get(0))
            : "";
    return List.of(ConfigValues.rewritten(line.line(), "Cores|CPUs", cores));
  }
}
