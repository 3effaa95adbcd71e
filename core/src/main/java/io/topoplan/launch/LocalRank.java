package io.topoplan.launch;

import static java.util.stream.Collectors.joining;

import java.util.Arrays;

/**
 * The variables in which launchers tell a process its place on its host, innermost launcher first.
 */
enum LocalRank {
  TORCHRUN("LOCAL_RANK", "LOCAL_WORLD_SIZE", false, ""),
  OPEN_MPI("OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", true, "--bind-to none"),
  /** MPICH and Intel MPI. */
  HYDRA("MPI_LOCALRANKID", "MPI_LOCALNRANKS", true, "-bind-to none, or I_MPI_PIN=0"),
  MVAPICH("MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE", true, "MV2_ENABLE_AFFINITY=0"),
  PALS("PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", true, "--cpu-bind none"),
  SLURM("SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE", true, "--cpu-bind=none");

  final String rankVariable;
  final String sizeVariable;

  /** Whether it may give each rank CPUs of its own, unasked. */
  final boolean pins;

  final String howNotToPin;

  LocalRank(String rankVariable, String sizeVariable, boolean pins, String howNotToPin) {
    this.rankVariable = rankVariable;
    this.sizeVariable = sizeVariable;
    this.pins = pins;
    this.howNotToPin = howNotToPin;
  }

  static String shellExpression(String otherwise) {
    return Arrays.stream(values())
            .map(launcher -> "${" + launcher.rankVariable + ":-")
            .collect(joining())
        + otherwise
        + "}".repeat(values().length);
  }
}
