package io.topoplan.slurm.internal.generate;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Joiner;
import io.topoplan.internal.Spelling;
import io.topoplan.model.Assumption;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SlurmOptions.AutoDetect;
import io.topoplan.slurm.internal.GpuTypes;
import io.topoplan.slurm.internal.GresOrder;
import io.topoplan.slurm.internal.SlurmFeature;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Works out one node's lines of gres.conf, and leaves out whatever would be a guess. */
final class GresLineWriter {
  private static final Pattern SHORT_MODEL =
      Pattern.compile("(?<![a-z0-9])(?:g?[abhklmptv]\\d{1,4}[a-z]?|mi\\d{2,3}[a-z]?)(?![a-z0-9])");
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
  private final boolean besideOtherGpus;

  GresLineWriter(
      Topology node,
      boolean besideOtherGpus,
      SlurmOptions options,
      SocketMap sockets,
      List<String> warnings) {
    this.besideOtherGpus = besideOtherGpus;
    this.node = node;
    this.gpus = GresOrder.byBus(node);
    this.options = options;
    this.sockets = sockets;
    this.warnings = warnings;
    this.minorsRead = gpus.stream().allMatch(gpu -> gpu.minor().isPresent());
    this.identified = minorsRead || options.assumeMinors() || gpus.size() == 1;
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

  /** A line of gres.conf without its {@code NodeName=}, and whether it lists one GPU. */
  record Line(String text, boolean listsGpu) {}

  List<Line> lines() {
    if (gpus.isEmpty() || filesUnknown()) {
      return List.of();
    }
    List<Line> lines = new ArrayList<>();
    if (mig || options.autoDetect() != AutoDetect.OFF) {
      lines.add(
          new Line("AutoDetect=" + (mig ? "nvml" : Spelling.of(options.autoDetect())), false));
      checkTypeIsDetected();
      warnOfAutoDetect();
    } else {
      boolean cores = writesCores();
      boolean links = writesLinks();
      gpus.forEach(gpu -> lines.add(new Line(line(gpu, cores, links), true)));
    }

    if (options.shardsPerGpu() > 0 && !mig) {
      lines.add(new Line("Name=shard Count=" + options.shardsPerGpu() * gpus.size(), false));
    }
    return lines;
  }

  /** Returns what must be read before Slurm can be told of these GPUs. */
  List<String> missing() {
    if (mig) {
      return List.of("the count of its MIG instances (`slurmd -G` lists them)");
    }
    return filesUnknown()
        ? List.of(
            "its GPUs' render nodes (use `topoplan capture` as the source, or give --autodetect"
                + " rsmi)")
        : List.of();
  }

  /**
   * Returns whether the device files can be neither read nor assumed. NVIDIA's files are numbered
   * from 0 in some order. AMD's render nodes share their numbers with every other display device,
   * and an MI300 has eight for each chip, so they are assumed only on request, and never there.
   */
  private boolean filesUnknown() {
    return !minorsRead
        && options.autoDetect() == AutoDetect.OFF
        && gpus.get(0).vendor() == Vendor.AMD
        && (!options.assumeMinors()
            || besideOtherGpus
            || gpus.stream()
                .anyMatch(gpu -> gpu.model().filter(PARTITIONABLE.asPredicate()).isPresent()));
  }

  /** Returns the value of {@code Gres=}, or null if it cannot be known. */
  @Nullable String count() {
    Map<String, Integer> counts = new LinkedHashMap<>();
    gpus.forEach(
        gpu -> counts.merge("gpu" + type(gpu).map(type -> ":" + type).orElse(""), 1, Integer::sum));
    if (options.shardsPerGpu() > 0 && !gpus.isEmpty()) {
      counts.put("shard", options.shardsPerGpu() * gpus.size());
    }
    return mig ? null : Joiner.on(',').withKeyValueSeparator(':').join(counts);
  }

  private String line(Gpu gpu, boolean cores, boolean links) {
    StringBuilder line = new StringBuilder("Name=gpu");
    type(gpu).ifPresent(type -> line.append(" Type=").append(type));
    line.append(" File=").append(file(gpu));
    if (cores) {
      int socket = sockets.ofGpus.get(node.gpus().indexOf(gpu));
      line.append(" Cores=").append(requireNonNull(sockets.layout).coresOf(socket));
    }
    if (links) {
      line.append(
          gpus.stream()
              .map(other -> other.equals(gpu) ? -1 : node.path(gpu.id(), other.id()).links())
              .map(String::valueOf)
              .collect(joining(",", " Links=", "")));
    }
    // With no flag Slurm sets every vendor's variable, and ROCm would apply two of them in turn.
    line.append(gpu.vendor() == Vendor.AMD ? " Flags=amd_gpu_env" : " Flags=nvidia_gpu_env");
    return line.toString();
  }

  private String file(Gpu gpu) {
    if (minorsRead) {
      return gpu.deviceFile().orElseThrow();
    }
    int first = gpu.vendor() == Vendor.AMD ? FIRST_RENDER_NODE : 0;
    return gpu.vendor().deviceFile(new DeviceMinor(first + gpus.indexOf(gpu)));
  }

  /** Returns a GPU's type, if all have one. Slurm wants a type on every line or on none. */
  private Optional<String> type(Gpu gpu) {
    List<Optional<String>> models = gpus.stream().map(Gpu::model).distinct().toList();
    boolean known =
        (identified || models.size() == 1)
            && models.stream().allMatch(model -> typeOf(model, false).isPresent());
    boolean brief =
        models.stream().map(model -> typeOf(model, true)).distinct().count() == models.size();
    return options.gpuType().or(() -> known ? typeOf(gpu.model(), brief) : Optional.empty());
  }

  /** Returns a part of the name that AutoDetect would give, so that the two match. */
  private static Optional<String> typeOf(Optional<String> model, boolean shorten) {
    if (model.isEmpty()) {
      return Optional.empty();
    }
    String name =
        CharMatcher.anyOf("abcdefghijklmnopqrstuvwxyz0123456789-")
            .negate()
            .trimAndCollapseFrom(Ascii.toLowerCase(model.get()), '_');
    Matcher brief = SHORT_MODEL.matcher(name);
    String type =
        shorten && brief.find()
            ? brief.group()
            : Ascii.truncate(
                name.replaceFirst("^(nvidia_|amd_)?(geforce_|tesla_|quadro_)?", ""), 64, "");
    return type.matches("[a-z].*") ? Optional.of(type) : Optional.empty();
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

    boolean oneSocket = Set.copyOf(sockets.ofGpus).size() == 1;
    if (!identified && !oneSocket) {
      warnings.add(
          "The device minors were not read. If they are not in PCI order, Cores= would put jobs on"
              + " the far socket and Slurm would not notice, so it is left out. Add the output of"
              + " `nvidia-smi -q -x`, or give --assume-minors.");
    }
    return !sockets.ofGpus.isEmpty() && (identified || oneSocket);
  }

  /** Decides whether to write {@code Links=}, and warns if it is left out or would mislead. */
  private boolean writesLinks() {
    Set<Integer> widths =
        node.paths().stream()
            .filter(path -> path.b() instanceof GpuId)
            .map(DevicePath::links)
            .collect(toSet());
    boolean old = SlurmFeature.LINKS_MISLEAD_GRES.isMissingFrom(options.version());
    boolean wanted =
        options.links() == SlurmOptions.Links.ALWAYS
            || (options.links() == SlurmOptions.Links.AUTO && old && widths.size() > 1);
    boolean known = identified && node.assumptionsAbout(Assumption.Fact.FABRIC).isEmpty();
    if (wanted && !known) {
      warnings.add(
          "Links= is left out: "
              + (identified ? "the links are unknown." : "the device minors were not read."));
    } else if (wanted && !old && widths.size() > 1) {
      warnings.add(
          "From Slurm 24.05, these Links= make --gres=gpu:2 choose an unlinked pair; only --gpus=2"
              + " chooses a linked one.");
    }
    return wanted && known;
  }

  /**
   * Checks that AutoDetect would match the given type. Slurm discards a detected GPU whose name
   * lacks the configured type, and drains the node.
   */
  private void checkTypeIsDetected() {
    String type = options.gpuType().map(Ascii::toLowerCase).orElse(null);
    if (type == null) {
      return;
    }
    for (Gpu gpu : gpus) {
      String name = gpu.model().map(GpuTypes::detected).orElse(null);
      checkUsage(
          name == null || name.contains(type),
          "with AutoDetect, the type must be part of the GPU's name, %s",
          name);
    }
    if (gpus.stream().anyMatch(gpu -> gpu.model().isEmpty())) {
      warnings.add(
          "With AutoDetect, the type must be part of the GPU's name, which was not read. Check it"
              + " with `slurmd -G`.");
    }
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
    long nodes = node.numaNodes().stream().filter(numa -> !numa.lacksCpus()).count();
    if (sockets.layout != null && nodes > sockets.layout.sockets()) {
      warnings.add(
          "With several NUMA nodes in a socket, AutoDetect can find cores that Slurm 24.11 and"
              + " later refuse; --numa-as-socket avoids that.");
    }
  }
}
