package io.topoplan.cli.option;

import io.topoplan.launch.LaunchOptions;
import io.topoplan.model.Topology;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;

/** The options for starting a job's ranks. */
public final class LaunchChoices {
  @Option(
      names = "--memory-policy",
      paramLabel = "POLICY",
      description =
          "preferred (default): a rank's own NUMA node first. bind: that node only. none.")
  LaunchOptions.Memory memory = LaunchOptions.Memory.PREFERRED;

  @Option(
      names = "--own-gpu-only",
      description = "Show each rank only its own GPUs, for programs that always use device 0.")
  boolean ownGpusOnly;

  @Option(
      names = "--nics",
      paramLabel = "NIC",
      split = ",",
      description =
          "The fabric's RDMA devices, such as mlx5_0,mlx5_1:1. Default: the nearest that are up.")
  List<String> nics = new ArrayList<>();

  public LaunchOptions.Builder options() {
    return LaunchOptions.builder().memory(memory).ownGpusOnly(ownGpusOnly).nics(nics);
  }

  /** Returns the node with only the NICs of --nics, if that is given. */
  public Topology narrow(Topology node) {
    return nics.isEmpty()
        ? node
        : node.withOnlyNics(nics.stream().map(port -> port.replaceFirst(":.*", "")).toList());
  }
}
