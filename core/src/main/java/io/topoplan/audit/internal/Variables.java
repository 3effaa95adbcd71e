package io.topoplan.audit.internal;

import com.google.common.primitives.Ints;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The environment variables that rules read. No other is ever kept. */
public final class Variables {
  /** Innermost launcher first. */
  public static final List<String> LOCAL_RANK =
      List.of(
          "LOCAL_RANK",
          "OMPI_COMM_WORLD_LOCAL_RANK",
          "MPI_LOCALRANKID",
          "MV2_COMM_WORLD_LOCAL_RANK",
          "PALS_LOCAL_RANKID",
          "FLUX_TASK_LOCAL_ID",
          "SLURM_LOCALID");

  /** In the same order. */
  public static final List<String> RANK =
      List.of(
          "RANK",
          "OMPI_COMM_WORLD_RANK",
          "PMI_RANK",
          "MV2_COMM_WORLD_RANK",
          "PALS_RANKID",
          "FLUX_TASK_RANK",
          "SLURM_PROCID");

  public static final List<String> VISIBLE =
      List.of("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ASCEND_RT_VISIBLE_DEVICES");
  public static final List<String> PINNING =
      List.of("KMP_AFFINITY", "OMP_PROC_BIND", "GOMP_CPU_AFFINITY");

  private static final List<String> OTHERS =
      List.of(
          "CUDA_DEVICE_ORDER",
          "TOPOPLAN_DEVICE",
          "WORLD_SIZE",
          "LOCAL_WORLD_SIZE",
          "SLURM_JOB_ID",
          "SLURM_NNODES",
          "SLURM_STEP_GPUS",
          "SLURM_JOB_GPUS",
          "NCCL_P2P_DISABLE",
          "NCCL_SHM_DISABLE",
          "NCCL_IB_DISABLE",
          "NCCL_P2P_LEVEL",
          "NCCL_IB_HCA",
          "NCCL_NET_GDR_LEVEL",
          "NCCL_TOPO_FILE",
          "NCCL_MULTI_RANK_GPU_ENABLE",
          "UCX_NET_DEVICES");

  private Variables() {}

  public static boolean isKept(String name) {
    return Stream.of(LOCAL_RANK, RANK, VISIBLE, PINNING, OTHERS)
        .anyMatch(names -> names.contains(name));
  }

  /** Returns the first of these variables that is set. */
  public static Optional<String> firstSet(Map<String, String> environment, List<String> names) {
    return names.stream().filter(environment::containsKey).findFirst();
  }

  public static Optional<Integer> number(Map<String, String> environment, String name) {
    return Optional.ofNullable(Ints.tryParse(environment.getOrDefault(name, "")))
        .filter(number -> number >= 0);
  }

  public static Optional<Integer> localRank(Map<String, String> environment) {
    return firstSet(environment, LOCAL_RANK).flatMap(name -> number(environment, name));
  }

  /** An outer launcher's rank is the same for all workers, so only the innermost one's counts. */
  public static Optional<Integer> rank(Map<String, String> environment) {
    return firstSet(environment, LOCAL_RANK)
        .flatMap(name -> number(environment, RANK.get(LOCAL_RANK.indexOf(name))));
  }
}
