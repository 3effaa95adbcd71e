package io.topoplan.slurm.internal;

import io.topoplan.slurm.SlurmVersion;
import java.util.Optional;

/** The differences between Slurm's releases that matter here, each with its first release. */
public enum SlurmFeature {
  /** The oldest release that the generated files were tried on. */
  SUPPORTED(22, 5),
  /** cgroups deny the device files of a resource that has no plugin. */
  CONFINES_ANY_GRES(23, 2),
  /** {@code SelectType} defaults to cons_tres. */
  CONS_TRES_BY_DEFAULT(23, 11),
  /** {@code topology/block} exists. */
  BLOCKS(23, 11),

  /** cgroup.conf's keys for kernel memory are gone. */
  NO_KERNEL_MEMORY_KEYS(23, 11),
  /** {@code ENFORCE_BINDING_GRES} exists, from the release's second update. */
  ENFORCE_BINDING(23, 11),
  /**
   * With unequal {@code Links=}, {@code --gres} chooses unlinked GPUs, and only {@code --gpus}
   * linked ones.
   */
  LINKS_MISLEAD_GRES(24, 5),
  /** {@code AutoDetect=nvidia} exists. */
  AUTODETECT_NVIDIA(24, 11),
  /** {@code Cores=} for part of a socket makes the node invalid. */
  CORES_MUST_BE_WHOLE_SOCKETS(24, 11),
  /** Slurm reads topology.yaml. */
  TOPOLOGY_YAML(25, 5),

  /** {@code Cores=} for several sockets, but not all, makes the node invalid. */
  CORES_MUST_BE_ONE_SOCKET(25, 11),
  /** A node's line takes {@code Parameters=numa_node_as_socket}. */
  NODE_PARAMETERS(25, 11),
  /**
   * A block may have fewer nodes than the first of {@code BlockSizes}; 24.11 does not start then.
   */
  SHORT_BLOCKS(26, 5),

  /** The release is newer than any that the generated files were tried on. */
  UNTRIED(26, 6);

  private final int year;
  private final int month;

  SlurmFeature(int year, int month) {
    this.year = year;
    this.month = month;
  }

  /** Returns whether the release is known, and has this. */
  public boolean isIn(Optional<SlurmVersion> release) {
    return release.filter(known -> known.isAtLeast(year, month)).isPresent();
  }

  /** Returns whether the release is known, and lacks this. */
  public boolean isMissingFrom(Optional<SlurmVersion> release) {
    return release.isPresent() && !isIn(release);
  }
}
