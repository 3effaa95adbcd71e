package io.topoplan.audit.internal.evidence;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.common.base.Suppliers;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.SlurmNumbering;
import io.topoplan.slurm.SocketLayout;
import io.topoplan.slurm.internal.GresOrder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What slurm.conf and gres.conf say of some like hosts, and their hardware if it is known. */
public final class ConfiguredNode {
  private static final Pattern DECLARED =
      Pattern.compile("(?i)gpu(?::([^:,(]++))??(?::no_consume)?(?::(\\d{1,6}))?(?:\\(.*\\))?");

  public final List<String> hosts = new ArrayList<>();
  public final Optional<ConfigLine> line;
  public final Optional<SocketLayout> layout;

  /** The counts in {@code Gres=}, by type; the empty type stands for none given. */
  public final Map<String, Integer> declaredGpus = new LinkedHashMap<>();

  public final List<GresLine> gpuLines = new ArrayList<>();
  public final boolean autoDetects;
  public Optional<Topology> hardware;

  /** Whether the gres.conf that was given is that of another kind of node. */
  public boolean hasOtherGresConf;

  private final String plugin;
  private final Supplier<Optional<Topology>> believed;

  ConfiguredNode(Optional<ConfigLine> line, List<ConfigLine> gres, Optional<Topology> hardware)
      throws InputException {
    this.line = line;
    this.hardware = hardware;
    this.layout = line.isPresent() ? layout(line.get()) : Optional.empty();
    for (String entry :
        Splitter.on(',').split(line.flatMap(found -> found.get("Gres")).orElse(""))) {
      Matcher gpus = DECLARED.matcher(entry);
      if (gpus.matches()) {
        declaredGpus.merge(
            Ascii.toLowerCase(Strings.nullToEmpty(gpus.group(1))),
            Integer.valueOf(requireNonNullElse(gpus.group(2), "1")),
            Integer::sum);
      }
    }
    this.plugin =
        gres.stream()
            .flatMap(each -> each.get("AutoDetect").stream())
            .reduce((earlier, later) -> later)
            .map(Ascii::toLowerCase)
            .orElse("off");
    this.autoDetects = !plugin.equals("off");
    // A file for all nodes is also read by those that have no GPUs.
    boolean hasNone = line.isPresent() && declaredGpus.isEmpty();
    for (ConfigLine each : gres) {
      if (each.get("Name").orElse("").equalsIgnoreCase("gpu")
          && (!hasNone || each.get("NodeName").isPresent())) {
        gpuLines.add(GresLine.of(each));
      }
    }
    this.believed =
        Suppliers.memoize(
            () ->
                layout
                    .filter(known -> !gpuLines.isEmpty() && !autoDetects)
                    .map(known -> BelievedNode.of(known, gpuLines)));
  }

  /**
   * Whatever the manual says, Slurm reads {@code Sockets} as those of all boards. Without it, it
   * takes what the other counts leave of {@code CPUs}.
   */
  private static Optional<SocketLayout> layout(ConfigLine line) throws InputException {
    int cores = ConfigValues.number(line, "CoresPerSocket", 1);
    int threads = ConfigValues.number(line, "ThreadsPerCore", 1);
    int cpus = ConfigValues.number(line, "CPUs", ConfigValues.number(line, "Procs", 0));
    int boards = ConfigValues.number(line, "Boards", 1);
    int perBoard = ConfigValues.number(line, "SocketsPerBoard", 0);
    int sockets = perBoard > 0 ? boards * perBoard : ConfigValues.number(line, "Sockets", 0);
    if (sockets == 0 && (cpus > 0 || cores * threads > 1)) {
      sockets = cpus > 0 && cpus % (cores * threads) == 0 ? cpus / (cores * threads) : boards;
    }
    try {
      return sockets == 0
          ? Optional.empty()
          : Optional.of(new SocketLayout(sockets, cores, threads));
    } catch (UsageException e) {
      throw new InputException(line.source(), line.number(), String.valueOf(e.getMessage()));
    }
  }

  public String nodeQuote() {
    return line.map(ConfigValues::quote).orElse("");
  }

  public List<Subject> subjects() {
    return Subject.hosts(hosts);
  }

  public List<Object> kind() {
    return List.of(layout, declaredGpus);
  }

  public boolean hasGpus() {
    return !declaredGpus.isEmpty() || !gpuLines.isEmpty();
  }

  /** Returns the layout by which Slurm reads {@code Cores=}. */
  public Optional<SocketLayout> layoutOfCores() {
    return layout.or(() -> hardware.flatMap(SlurmdView::layoutOf));
  }

  /** Returns the GPUs by GRES index, which without AutoDetect is the order of the lines. */
  Optional<List<GpuId>> gpusInOrder(Topology node) {
    if (plugin.equals("nvidia")) {
      return Optional.of(GresOrder.byMinor(node).stream().map(Gpu::id).toList());
    }
    List<String> files = gpuLines.stream().flatMap(each -> each.files().stream()).toList();
    List<GpuId> found =
        files.stream()
            .flatMap(file -> SlurmdView.gpuBehind(file, node).stream())
            .map(Gpu::id)
            .toList();
    return autoDetects || files.isEmpty() || found.size() < files.size()
        ? Optional.empty()
        : Optional.of(found);
  }

  /** Returns a node that is as these files say, for when the real one was not given. */
  Optional<Topology> asSlurmBelieves() {
    return believed.get();
  }

  boolean lacksMinorsForItsCores() {
    return gpuLines.stream().anyMatch(each -> each.cores().isPresent())
        && layoutOfCores().filter(known -> known.sockets() > 1).isPresent()
        && hardware.stream()
            .flatMap(node -> node.gpus().stream())
            .anyMatch(gpu -> gpu.deviceFile().isEmpty());
  }

  /** Returns the one socket of Slurm's that has the CPUs near the GPU behind a file. */
  public Optional<Integer> socketOf(String file, SocketLayout layout) {
    Topology node = hardware.orElse(null);
    SlurmNumbering numbering = node == null ? null : SlurmdView.numbering(node).orElse(null);
    if (node == null || numbering == null || numbering.layout().cores() != layout.cores()) {
      return Optional.empty();
    }
    return SlurmdView.gpuBehind(file, node)
        .map(gpu -> numbering.cores(Nearness.cpusNear(node, List.of(gpu.id()))).indexes())
        .map(near -> CpuSet.of(near.stream().map(core -> core / layout.coresPerSocket()).toArray()))
        .filter(sockets -> sockets.size() == 1)
        .map(CpuSet::first);
  }
}
