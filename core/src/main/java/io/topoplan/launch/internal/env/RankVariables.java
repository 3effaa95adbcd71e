package io.topoplan.launch.internal.env;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The variables in which each launcher tells a process its rank, innermost launcher first. */
public enum RankVariables {
  /** torchrun and DeepSpeed. */
  TORCHRUN("RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE LOCAL_SIZE", null),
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
  /** MVAPICH from release 3. */
  NEWER_MVAPICH(
      "MVP_COMM_WORLD_RANK",
      "MVP_COMM_WORLD_LOCAL_RANK",
      "MVP_COMM_WORLD_LOCAL_SIZE",
      "MVP_ENABLE_AFFINITY=0"),
  PALS("PALS_RANKID", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", "--cpu-bind none"),
  /** Flux does not tell how many ranks a host has. */
  FLUX("FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID", "", "-o cpu-affinity=off"),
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
  final ImmutableList<String> localSizes;

  public final @Nullable String howNotToPin;

  RankVariables(String rank, String localRank, String localSizes, @Nullable String howNotToPin) {
    this.rank = rank;
    this.localRank = localRank;
    this.localSizes = ImmutableList.copyOf(Splitter.on(' ').omitEmptyStrings().split(localSizes));
    this.howNotToPin = howNotToPin;
  }

  /** Returns the innermost launcher that started a process. An empty variable counts as unset. */
  public static Optional<RankVariables> in(Map<String, String> environment) {
    Predicate<String> has = name -> !environment.getOrDefault(name, "").isEmpty();
    List<RankVariables> all =
        Stream.of(values()).filter(launcher -> has.test(launcher.localRank)).toList();
    // Hooks such as enroot's only copy another launcher's rank to LOCAL_RANK.
    boolean isCopy =
        all.size() > 1
            && all.get(0) == TORCHRUN
            && TORCHRUN.localSizes.stream().noneMatch(has)
            && Objects.equals(
                environment.get(TORCHRUN.localRank), environment.get(all.get(1).localRank));
    return all.stream().skip(isCopy ? 1 : 0).findFirst();
  }

  /** Returns a shell word that is empty unless a launcher inside srun started the process. */
  public static String innerLauncherExpression() {
    return Stream.concat(
            TORCHRUN.localSizes.stream(),
            EnumSet.complementOf(EnumSet.of(TORCHRUN, SLURM)).stream()
                .map(launcher -> launcher.localRank))
        .map(name -> "${" + name + ":-}")
        .collect(joining());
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
