package io.topoplan.cli;

import io.topoplan.model.CpuSet;
import io.topoplan.model.PathClass;
import io.topoplan.plan.Goal;
import io.topoplan.plan.PlanRequest;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that describe a job and what is free for it. */
final class JobOptions {
  @Option(
      names = "--ranks",
      paramLabel = "N",
      description = "Processes in the job. Default: one for each free GPU.")
  @Nullable Integer ranks;

  @Option(
      names = "--gpus-per-rank",
      paramLabel = "N",
      description = "GPUs that each rank drives. Default: 1.")
  int gpusPerRank = 1;

  @Option(
      names = "--ranks-per-gpu",
      paramLabel = "N",
      description = "Ranks that may share a GPU. Default: 1.")
  int ranksPerGpu = 1;

  @Option(
      names = "--cores-per-rank",
      paramLabel = "N",
      description =
          "Physical cores for each rank. Default: the most that all can have near their GPUs.")
  @Nullable Integer coresPerRank;

  @Option(
      names = "--goal",
      paramLabel = "GOAL",
      description =
          "collective (default): the best ring, for all-reduce. pairwise: the best sum over all"
              + " pairs. host-bandwidth: spread over PCIe uplinks and NUMA nodes.")
  Goal goal = Goal.COLLECTIVE;

  @Option(
      names = "--free-gpus",
      paramLabel = "LIST",
      description = "The GPUs to choose from, by nvidia-smi index, such as 0-2,4. Default: all.")
  Converters.@Nullable GpuList freeGpus;

  @Option(
      names = "--include-gpus",
      paramLabel = "LIST",
      description = "GPUs that the job must get.")
  Converters.@Nullable GpuList includedGpus;

  @Option(
      names = "--floor",
      paramLabel = "CLASS",
      description =
          "Refuse the job rather than use a worse path than this: nvlink, xgmi, hccs, pix, pxb, phb"
              + " or node.")
  @Nullable PathClass floor;

  @Option(
      names = "--free-cpus",
      paramLabel = "LIST",
      description = "The only CPUs to hand out, by Linux CPU number. Default: all.")
  @Nullable CpuSet freeCpus;

  @Option(
      names = "--reserve-cores",
      paramLabel = "N",
      description = "Keep the first N cores of each NUMA node for the system.")
  int reservedCores;

  @Option(names = "--no-smt", description = "Give ranks only the first thread of each core.")
  boolean noSmt;

  PlanRequest request() {
    PlanRequest.Builder request =
        PlanRequest.builder()
            .ranks(ranks)
            .gpusPerRank(gpusPerRank)
            .ranksPerGpu(ranksPerGpu)
            .coresPerRank(coresPerRank)
            .goal(goal)
            .floor(floor)
            .freeCpus(freeCpus)
            .reservedCores(reservedCores)
            .useSmt(!noSmt);
    if (freeGpus != null) {
      request.freeGpus(freeGpus.ids());
    }
    if (includedGpus != null) {
      request.requiredGpus(includedGpus.ids());
    }
    return request.build();
  }
}
