package io.topoplan.launch.internal.env;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.ImmutableList;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The variables in which each launcher tells a process its rank, innermost launcher first. */
public enum RankVariables {
  TORCHRUN("RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE", null),
  OPEN_MPI(
      "OMPI_COMM_WORLD_RANK",
      "OMPI_COMM_WORLD_LOCAL_RANK",
      "OMPI_COMM_WORLD_LOCAL_SIZE",
      "--bind-to none"),
  /** MPICH and Intel MPI. */
  HYDRA("PMI_RANK", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", "-bind-to none, or I_MPI_PIN=0"),
  MVAPICH(
      "MV2_COMM_WORLD_RANK",
      "MV2_COMM_WORLD_LOCAL_RANK",
      "MV2_COMM_WORLD_LOCAL_SIZE",
      "MV2_ENABLE_AFFINITY=0"),
  PALS("PALS_RANKID", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", "--cpu-bind none"),
  /** Flux does not tell how many ranks a host has. */
  FLUX("FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID", null, "-o cpu-affinity=off"),
  SLURM("SLURM_PROCID", "SLURM_LOCALID", RankVariables.SLURM_TASKS, "--cpu-bind=none");

  static final String SLURM_TASKS = "SLURM_STEP_TASKS_PER_NODE";

  /** The programs that start ranks on a host. Their own CPUs are all that the job has there. */
  public static final ImmutableList<String> DAEMONS =
      ImmutableList.of(
          "slurmstepd",
          "orted",
          "orterun",
          "prted",
          "prterun",
          "mpirun",
          "mpirun.openmpi",
          "mpiexec",
          "mpiexec.openmpi",
          "hydra_pmi_proxy",
          "pmi_proxy",
          "mpispawn",
          "palsd",
          "flux-shell");

  public final String rank;
  public final String localRank;
  final @Nullable String localSize;
  public final @Nullable String howNotToPin;

  RankVariables(
      String rank, String localRank, @Nullable String localSize, @Nullable String howNotToPin) {
    this.rank = rank;
    this.localRank = localRank;
    this.localSize = localSize;
    this.howNotToPin = howNotToPin;
  }

  /** Returns the innermost launcher that started a process. An empty variable counts as unset. */
  public static Optional<RankVariables> in(Map<String, String> environment) {
    return Stream.of(values())
        .filter(launcher -> !environment.getOrDefault(launcher.localRank, "").isEmpty())
        .findFirst();
  }

  /** Returns whether the launcher may give each rank CPUs of its own, unasked. */
  public boolean pins() {
    return howNotToPin != null;
  }

  /** Returns a shell expression for the local rank, which follows the rule of {@link #in}. */
  public static String shellExpression(String otherwise) {
    return Stream.of(values()).map(launcher -> "${" + launcher.localRank + ":-").collect(joining())
        + otherwise
        + "}".repeat(values().length);
  }
}
