package io.topoplan.cli.option;

import io.topoplan.cli.io.Terminal;
import io.topoplan.host.internal.capture.Machine;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SlurmVersion;
import io.topoplan.slurm.SocketLayout;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that shape the generated Slurm configuration. */
public final class SlurmChoices {
  @Option(
      names = "--slurm-version",
      paramLabel = "V",
      description =
          "The release to write for, 22.05 to 26.05. Default: the one installed here, or else all"
              + " of them.")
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
      description = "Take /dev/nvidiaN to follow PCI order, where no source says.")
  boolean assumeMinors;

  @Option(
      names = "--gpu-type",
      paramLabel = "NAME",
      description = "The GPUs' Type=. Default: from the model, such as h100.")
  @Nullable String gpuType;

  @Option(
      names = "--links",
      paramLabel = "WHEN",
      description =
          "Write Links=: always, never, or auto (default): for unequal links, before 24.05.")
  SlurmOptions.Links links = SlurmOptions.Links.AUTO;

  @Option(
      names = "--autodetect",
      paramLabel = "PLUGIN",
      description = "Let Slurm find the GPUs: nvml, nvidia or rsmi. Default: off.")
  SlurmOptions.AutoDetect autoDetect = SlurmOptions.AutoDetect.OFF;

  @Option(names = "--shards", paramLabel = "N", description = "Also offer each GPU as N shards.")
  int shards;

  @Option(
      names = "--numa-as-socket",
      description =
          "Count NUMA nodes as sockets (NPS4, SNC). It holds for the whole cluster, and can strand"
              + " cores.")
  boolean numaAsSocket;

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
      description = "The partition's name. Default: gpu.")
  String partition = "gpu";

  @Option(
      names = "--enforce-binding",
      description =
          "Bind every job to its GPUs' sockets (23.11.2 and later). This rejects some valid jobs;"
              + " job_submit.lua does not.")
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
    return SlurmOptions.builder()
        .version(release)
        .layout(layout)
        .memoryBytes(memory == null ? null : memory.bytes())
        .assumeMinors(assumeMinors)
        .gpuType(gpuType)
        .links(links)
        .autoDetect(autoDetect)
        .shardsPerGpu(shards)
        .numaAsSocket(numaAsSocket)
        .reservedCores(reservedCores)
        .reservedMemoryBytes(reservedMemory.bytes())
        .partition(partition)
        .enforceBinding(enforceBinding)
        .build();
  }
}
