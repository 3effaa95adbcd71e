package io.topoplan.slurm.internal.node;

import io.topoplan.internal.Spelling;
import io.topoplan.model.NumaNode;
import io.topoplan.model.Topology;
import io.topoplan.slurm.SlurmOptions;
import java.util.List;

/**
 * A node's memory in MiB, where 0 is unknown.
 *
 * @param read what the kernel gives its CPUs
 * @param forSlurm a safe value of RealMemory. Slurm drains a node that falls short of that.
 * @param given whether {@code forSlurm} comes from the administrator's figure
 */
public record NodeMemory(long read, long forSlurm, boolean given) {
  /** The share of the kernel's total for Slurm. The total varies with kernel and firmware. */
  private static final double OF_MEMORY_READ = 0.98;

  /** The share of installed memory for Slurm. The kernel never gets all of it. */
  private static final double OF_MEMORY_INSTALLED = 0.95;

  /** The ratio up to which nodes are alike. Identical ones differ by a few MiB, a DIMM by more. */
  private static final double SAME_MEMORY = 1.01;

  /** Below this share of what was read, the memory given is taken to be another node's. */
  private static final double MUCH_LESS_MEMORY = 0.85;

  public static NodeMemory of(Topology node, SlurmOptions options) {
    // On Grace and POWER9 the kernel's total includes the GPUs' memory, as nodes without CPUs.
    long withoutCpus =
        node.numaNodes().stream()
            .filter(NumaNode::lacksCpus)
            .mapToLong(numa -> numa.memoryBytes().orElse(0L))
            .sum();
    long read = Math.max(0, (node.memoryBytes().orElse(0L) - withoutCpus) >> 20);
    return options
        .memoryBytes()
        .map(
            bytes ->
                new NodeMemory(
                    read, Math.max(1, (long) ((bytes >> 20) * OF_MEMORY_INSTALLED)), true))
        .orElse(new NodeMemory(read, (long) (read * OF_MEMORY_READ), false));
  }

  public List<String> warnings() {
    String thanRead =
        " than the " + Spelling.gibibytes(read << 20) + " that were read. If those are right, ";
    if (read > 0 && forSlurm > read) {
      return List.of("The memory given is more" + thanRead + "Slurm will drain the node.");
    }
    return forSlurm < (long) (read * MUCH_LESS_MEMORY)
        ? List.of("The memory given is much less" + thanRead + "no job can have the rest.")
        : List.of();
  }

  /** Returns whether it can share the line of nodes with this RealMemory. */
  public boolean canShare(long realMemory) {
    return realMemory * SAME_MEMORY >= forSlurm
        && realMemory <= forSlurm * (given ? 1 : SAME_MEMORY);
  }

  /**
   * Returns whether an earlier RealMemory is still right, as the memory has changed only a little.
   */
  public boolean stillFits(long realMemory) {
    return !given && realMemory <= read && realMemory * SAME_MEMORY * SAME_MEMORY >= forSlurm;
  }
}
