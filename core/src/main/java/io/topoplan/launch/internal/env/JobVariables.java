package io.topoplan.launch.internal.env;

import com.google.common.primitives.Ints;
import io.topoplan.model.Vendor;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The environment variables that the audit's rules read. No other is ever recorded. */
public final class JobVariables {
  public static final List<String> LOCAL_RANK =
      Stream.of(RankVariables.values()).map(launcher -> launcher.localRank).toList();
  private static final List<String> RANK =
      Stream.of(RankVariables.values()).map(launcher -> launcher.rank).toList();
  public static final List<String> VISIBLE =
      Stream.of(Vendor.values())
          .filter(Vendor::canLaunch)
          .map(JobEnvironment::visibilityVariable)
          .toList();
  public static final List<String> PINNING =
      List.of("KMP_AFFINITY", "OMP_PROC_BIND", "GOMP_CPU_AFFINITY");

  private static final List<String> OTHERS =
      List.of(
          "CUDA_DEVICE_ORDER",
          JobEnvironment.DEVICE,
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

  private JobVariables() {}

  public static boolean isKept(String name) {
    return Stream.of(LOCAL_RANK, RANK, VISIBLE, PINNING, OTHERS)
        .anyMatch(names -> names.contains(name));
  }

  public static boolean namesGpus(Map<String, String> environment) {
    return VISIBLE.stream().anyMatch(environment::containsKey);
  }

  private static Optional<Integer> number(Map<String, String> environment, String name) {
    return Optional.ofNullable(Ints.tryParse(environment.getOrDefault(name, "")))
        .filter(number -> number >= 0);
  }

  public static Optional<Integer> localRank(Map<String, String> environment) {
    return RankVariables.in(environment)
        .flatMap(launcher -> number(environment, launcher.localRank));
  }

  /** Returns the innermost launcher's rank. An outer one's is the same for all its workers. */
  public static Optional<Integer> rank(Map<String, String> environment) {
    return RankVariables.in(environment).flatMap(launcher -> number(environment, launcher.rank));
  }
}
