package io.topoplan.slurm.internal.node;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import io.topoplan.model.Assumption;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.MigInstance;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SlurmOptions.AutoDetect;
import io.topoplan.slurm.internal.GresOrder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Works out the GPUs that Slurm hands out on one node, and leaves out whatever would be a guess.
 */
final class GresDevices {
  private static final int FIRST_RENDER_NODE = 128;
  private static final Pattern PARTITIONABLE = Pattern.compile("(?i)MI ?[3-9]\\d\\d|Aqua Vanjaram");

  private final Topology node;
  private final List<Gpu> gpus;
  private final SlurmOptions options;
  private final SocketMap sockets;
  private final List<String> warnings;
  private final boolean minorsRead;

  /** Whether it is known, or may be assumed, which device file belongs to which GPU. */
  private final boolean identified;

  private final boolean mig;
  private final UsedGpus used;

  GresDevices(UsedGpus used, SlurmOptions options, SocketMap sockets, List<String> warnings) {
    this.used = used;
    this.node = used.node();
    this.gpus = GresOrder.byBus(node);
    this.options = options;
    this.sockets = sockets;
    this.warnings = warnings;
    this.minorsRead = used.ofItsVendor().stream().allMatch(gpu -> gpu.minor().isPresent());
    this.identified = minorsRead || options.assumeMinors() || used.ofItsVendor().size() == 1;
    this.mig = gpus.stream().anyMatch(gpu -> gpu.migEnabled().orElse(false));
    Vendor detectable = options.autoDetect() == AutoDetect.RSMI ? Vendor.AMD : Vendor.NVIDIA;
    checkUsage(
        options.autoDetect() == AutoDetect.OFF
            || gpus.stream().allMatch(gpu -> gpu.vendor() == detectable),
        "AutoDetect=%s finds only %s's GPUs",
        Ascii.toLowerCase(options.autoDetect().name()),
        detectable);
    checkUsage(
        !minorsRead || gpus.stream().map(Gpu::deviceFile).distinct().count() == gpus.size(),
        "two GPUs have the same device minor");
  }

  /** Returns the plugin that finds the GPUs, which is {@code OFF} if gres.conf lists them. */
  AutoDetect autoDetect() {
    return mig ? AutoDetect.NVML : options.autoDetect();
  }

  /** Returns what must be read before Slurm can be told of these GPUs. */
  List<String> missing() {
    if (gpus.isEmpty()) {
      return List.of();
    }
    if (gpus.stream().anyMatch(gpu -> isSplit(gpu) && gpu.migInstances().isEmpty())) {
      return List.of("its MIG instances (add the output of `nvidia-smi -L`)");
    }
    if (mig && gpus.stream().allMatch(gpu -> isSplit(gpu) && profiles(gpu).isEmpty())) {
      return List.of("a MIG instance (create some with `nvidia-smi mig -cgi PROFILE -C`)");
    }
    if (filesUnknown()) {
      return List.of(
          "its GPUs' render nodes (use `topoplan capture` as the source, or give --autodetect"
              + " rsmi)");
    }
    boolean unlike = !used.leftOut().isEmpty() || models().size() > 1;
    return unlike && !identified && autoDetect() == AutoDetect.OFF
        ? List.of(
            "the device file of each of its unlike GPUs (add the output of `nvidia-smi -q -x`, or"
                + " give --assume-minors)")
        : List.of();
  }

  /** Returns each GPU or MIG instance in Slurm's order, or none if something is missing. */
  List<GresDevice> devices() {
    if (models().size() > 1) {
      warnings.add(
          "It has unlike GPUs (%s), and a job that names no type may get any. To keep jobs off a display card, give --leave-out and a part of its name."
              .formatted(String.join(", ", models())));
    }
    if (gpus.isEmpty() || !missing().isEmpty()) {
      return List.of();
    }
    boolean listed = autoDetect() == AutoDetect.OFF;
    if (!listed) {
      checkUsage(
          used.leftOut().isEmpty(), "with AutoDetect, which MIG needs too, no GPU can be left out");
      warnOfAutoDetect();
    }
    boolean cores = listed && writesCores();
    boolean links = listed && writesLinks();
    if (listed && !identified) {
      warnOfMinors();
    }
    List<GresDevice> devices = new ArrayList<>();
    for (Gpu gpu : gpus) {
      Optional<Integer> socket =
          sockets.ofGpus.isEmpty()
              ? Optional.empty()
              : Optional.of(sockets.ofGpus.get(node.gpus().indexOf(gpu)));
      if (isSplit(gpu)) {
        profiles(gpu)
            .forEach(
                profile ->
                    devices.add(
                        new GresDevice(gpu.model(), Optional.of(profile), socket, Map.of())));
      } else {
        devices.add(
            new GresDevice(
                gpu.model(),
                Optional.empty(),
                socket,
                listed ? settings(gpu, socket.filter(unused -> cores), links) : Map.of()));
      }
    }
    return devices;
  }

  /** Returns the device files of the GPUs that were left out on request. */
  List<String> leftOutFiles() {
    return missing().isEmpty() ? used.leftOut().stream().map(this::file).toList() : List.of();
  }

  private List<String> models() {
    return gpus.stream().flatMap(gpu -> gpu.model().stream()).distinct().toList();
  }

  private static boolean isSplit(Gpu gpu) {
    return gpu.migEnabled().orElse(false);
  }

  private static List<String> profiles(Gpu gpu) {
    return gpu.migInstances().orElse(List.of()).stream().map(MigInstance::profile).toList();
  }

  /**
   * Returns whether the device files can be neither read nor assumed. NVIDIA's files are numbered
   * from 0 in some order. AMD's render nodes share their numbers with every other display device,
   * and an MI300 has eight for each chip, so they are assumed only on request, and never there.
   */
  private boolean filesUnknown() {
    return !minorsRead
        && autoDetect() == AutoDetect.OFF
        && gpus.get(0).vendor() == Vendor.AMD
        && (!options.assumeMinors()
            || used.besideOtherVendor()
            || gpus.stream()
                .anyMatch(gpu -> gpu.model().filter(PARTITIONABLE.asPredicate()).isPresent()));
  }

  private Map<String, String> settings(Gpu gpu, Optional<Integer> socket, boolean links) {
    Map<String, String> settings = new LinkedHashMap<>();
    settings.put("File", file(gpu));
    socket.ifPresent(
        index -> settings.put("Cores", requireNonNull(sockets.layout).coresOf(index).toString()));
    if (links) {
      settings.put(
          "Links",
          gpus.stream()
              .map(other -> other.equals(gpu) ? -1 : node.path(gpu.id(), other.id()).links())
              .map(String::valueOf)
              .collect(joining(",")));
    }
    // With no flag Slurm sets every vendor's variable, and ROCm would apply two of them in turn.
    settings.put("Flags", gpu.vendor() == Vendor.AMD ? "amd_gpu_env" : "nvidia_gpu_env");
    return settings;
  }

  private String file(Gpu gpu) {
    if (minorsRead) {
      return gpu.deviceFile().orElseThrow();
    }
    int first = gpu.vendor() == Vendor.AMD ? FIRST_RENDER_NODE : 0;
    return gpu.vendor().deviceFile(new DeviceMinor(first + used.ofItsVendor().indexOf(gpu)));
  }

  /** Decides whether to write {@code Cores=}, and warns if it is left out. */
  private boolean writesCores() {
    if (sockets.layout == null) {
      warnings.add(
          "Cores= is left out, so jobs may get far cores: the sockets are unknown. Add the output"
              + " of `lscpu -p` as a source"
              + sockets
                  .likelyLayout()
                  .map(layout -> ", or check and give --layout " + layout + ", which seems likely")
                  .orElse("")
              + ".");
    } else if (sockets.ofGpus.isEmpty()) {
      warnings.add(
          "Cores= is left out, so jobs may get far cores: the sources do not put each GPU on one"
              + " socket. Add the output of "
              + (node.cpus().packages().isEmpty()
                  ? "`lscpu -p`."
                  : "`nvidia-smi topo -m`, or in a VM the provider's NCCL topology."));
    }
    return !sockets.ofGpus.isEmpty() && (identified || onOneSocket());
  }

  private boolean onOneSocket() {
    return Set.copyOf(sockets.ofGpus).size() == 1;
  }

  private void warnOfMinors() {
    List<String> keys = new ArrayList<>();
    if (!onOneSocket()) {
      keys.add("Cores=");
    }
    if (wantsLinks()) {
      keys.add("Links=");
    }
    if (!keys.isEmpty()) {
      warnings.add(
          """
          The device minors were not read. If they are not in PCI order, %s would describe the \
          wrong GPUs and Slurm would not notice, so %s left out. Add the output of \
          `nvidia-smi -q -x`, or give --assume-minors.\
          """
              .formatted(String.join(" and ", keys), keys.size() == 1 ? "it is" : "they are"));
    }
  }

  /** Returns how many links join two GPUs, for each count that occurs. */
  private Set<Integer> linkCounts() {
    return node.paths().stream()
        .filter(path -> path.b() instanceof GpuId)
        .map(DevicePath::links)
        .collect(toSet());
  }

  /** Returns whether Slurm will know of links that make some GPUs a better choice than others. */
  boolean hasUnequalLinks(List<GresDevice> devices) {
    boolean detected = !mig && (autoDetect() == AutoDetect.NVML || autoDetect() == AutoDetect.RSMI);
    return linkCounts().size() > 1
        && (detected
            || devices.stream().anyMatch(device -> device.settings().containsKey("Links")));
  }

  /** Returns the features that name what joins the GPUs. */
  List<String> features() {
    if (mig) {
      return List.of("mig");
    }
    boolean linked = linkCounts().stream().anyMatch(count -> count > 0) && linksKnown();
    return linked ? List.of(gpus.get(0).vendor() == Vendor.AMD ? "xgmi" : "nvlink") : List.of();
  }

  private boolean linksKnown() {
    return node.assumptionsAbout(Assumption.Fact.FABRIC).isEmpty();
  }

  private boolean wantsLinks() {
    // Slurm chooses sockets first. On NUMA nodes of one or two GPUs, links have nothing to decide.
    boolean matters =
        linkCounts().size() > 1 && (sockets.socketsPerPackage == 1 || sockets.mostGpus() > 2);
    return options.links().decide(matters);
  }

  /** Decides whether to write {@code Links=}, and warns if the links are wanted but unknown. */
  private boolean writesLinks() {
    if (wantsLinks() && !linksKnown()) {
      warnings.add(
          "Links= is left out, so jobs may get unlinked GPUs: the links are unknown. Add the output"
              + " of `nvidia-smi topo -m`.");
    }
    return wantsLinks() && identified && linksKnown();
  }

  private void warnOfAutoDetect() {
    if (options.autoDetect() == AutoDetect.NVIDIA && !GresOrder.byMinor(node).equals(gpus)) {
      warnings.add(
          "AutoDetect=nvidia numbers GPUs by device minor, and these are not in PCI order. Slurm's"
              + " GPU numbers will differ from nvidia-smi's, and topoplan's launch scripts will"
              + " refuse them.");
    }
    if (mig) {
      warnings.add(
          "MIG is on, so the GPUs are left to AutoDetect=nvml, which Slurm must have been built"
              + " with.");
    }
    if (sockets.layout != null && NodeKind.numaCount(node) > sockets.layout.sockets()) {
      warnings.add(
          "With several NUMA nodes in a socket, AutoDetect can find cores that Slurm 24.11 and"
              + " later refuse; --numa-as-socket avoids that.");
    }
  }
}
