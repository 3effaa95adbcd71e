package io.topoplan.cli.option;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.collect.Iterables;
import io.topoplan.cli.io.Terminal;
import io.topoplan.host.internal.capture.Machine;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SlurmVersion;
import io.topoplan.slurm.SocketLayout;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that shape the generated Slurm configuration. */
public final class SlurmChoices {
  @Option(
      names = "--slurm-version",
      paramLabel = "V",
      description =
          "The release to write for, 22.05 to 26.05. Default: the one installed here, or else files"
              + " that all of them accept.")
  @Nullable SlurmVersion version;

  @Option(
      names = "--layout",
      paramLabel = "SxCxT",
      description = "Sockets x cores per socket x threads per core, if no source has them.")
  @Nullable SocketLayout layout;

  @Option(
      names = "--memory",
      paramLabel = "SIZE",
      description = "The memory installed in each node, such as 512G, in place of what was read.")
  Converters.@Nullable Size memory;

  @Option(
      names = "--assume-minors",
      description = "If no source has the GPUs' device files, number /dev/nvidiaN by PCI address.")
  boolean assumeMinors;

  @Option(
      names = "--gpu-type",
      paramLabel = "[MODEL=]NAME",
      description =
          "The Type= of all GPUs, or of those with MODEL in their name. Repeatable. Default: from"
              + " the model, such as h100.")
  List<String> gpuTypes = new ArrayList<>();

  @Option(
      names = "--leave-out",
      paramLabel = "GPU",
      split = ",",
      description =
          "Keep jobs off a display card: a part of its name, such as T400, or an index, such as"
              + " GPU0.")
  List<String> leaveOut = new ArrayList<>();

  @Option(
      names = "--links",
      paramLabel = "WHEN",
      description = "Write Links=: always, never, or auto (default): where the links are unequal.")
  SlurmOptions.When links = SlurmOptions.When.AUTO;

  @Option(
      names = "--autodetect",
      paramLabel = "PLUGIN",
      description = "Let Slurm find the GPUs: nvml, nvidia or rsmi. Default: off.")
  SlurmOptions.AutoDetect autoDetect = SlurmOptions.AutoDetect.OFF;

  @Option(names = "--shards", paramLabel = "N", description = "Also offer each GPU as N shards.")
  int shards;

  @Option(
      names = "--numa-as-socket",
      negatable = true,
      description =
          "Count NUMA nodes as sockets (NPS4, SNC). Default: where all hold equally many GPUs, and"
              + " the setting, which is cluster-wide, changes no other node.")
  @Nullable Boolean numaAsSocket;

  @Option(
      names = "--reserve-cores",
      paramLabel = "N",
      description = "Keep N cores of each socket for the system.")
  int reservedCores;

  @Option(
      names = "--reserve-memory",
      paramLabel = "SIZE",
      description = "Keep this much memory for the system.")
  Converters.Size reservedMemory = new Converters.Size(0);

  @Option(
      names = "--partition",
      paramLabel = "NAME",
      description =
          "The partition's name; with several kinds of node, how each name starts. Default: gpu.")
  @Nullable String partition;

  @Option(
      names = "--new-cluster",
      paramLabel = "NAME",
      description = "Also write a whole slurm.conf, for a cluster of this name.")
  @Nullable String newCluster;

  @Option(
      names = "--controller",
      paramLabel = "HOST",
      description = "The host that runs a new cluster's slurmctld. Default: the first node.")
  @Nullable String controller;

  @Option(
      names = "--enforce-binding",
      description =
          "Bind every job to its GPUs' sockets (23.11.2 and later). This rejects some valid jobs.")
  boolean enforceBinding;

  public SlurmOptions options(Terminal terminal) {
    SlurmVersion release = version;
    if (release == null) {
      release = Machine.local().slurmVersion().orElse(null);
      if (release != null) {
        String hint = "--slurm-version names another";
        terminal.tell("writing for Slurm " + release + ", which is installed here; " + hint);
      }
    }
    Map<String, String> modelTypes = new LinkedHashMap<>();
    List<String> forAll = new ArrayList<>();
    for (String type : gpuTypes) {
      int equals = type.lastIndexOf('=');
      if (equals < 0) {
        forAll.add(type);
      } else {
        modelTypes.put(type.substring(0, equals), type.substring(equals + 1));
      }
    }
    checkUsage(
        forAll.size() <= 1,
        "only one --gpu-type can be for all GPUs; write the others as MODEL=NAME");
    return SlurmOptions.builder()
        .version(release)
        .layout(layout)
        .memoryBytes(memory == null ? null : memory.bytes())
        .assumeMinors(assumeMinors)
        .gpuType(Iterables.getFirst(forAll, null))
        .modelTypes(modelTypes)
        .leaveOut(leaveOut)
        .newCluster(newCluster)
        .controller(controller)
        .links(links)
        .autoDetect(autoDetect)
        .shardsPerGpu(shards)
        .numaAsSocket(
            numaAsSocket == null
                ? SlurmOptions.When.AUTO
                : numaAsSocket ? SlurmOptions.When.ALWAYS : SlurmOptions.When.NEVER)
        .reservedCores(reservedCores)
        .reservedMemoryBytes(reservedMemory.bytes())
        .partition(partition)
        .enforceBinding(enforceBinding)
        .build();
  }
}
