package io.topoplan.cli.option;

import io.topoplan.cli.io.Terminal;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.PathClass;
import io.topoplan.plan.CoreShare;
import io.topoplan.plan.Goal;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Traffic;
import io.topoplan.read.TrafficCsv;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that describe a job and what is free for it. */
public final class JobOptions {
  @Option(
      names = "--ranks",
      paramLabel = "N",
      description =
          "Processes in the job. Default: for plan, one for each free GPU; for run, those that the"
              + " launcher started.")
  @Nullable Integer ranks;

  @Option(
      names = "--gpus-per-rank",
      paramLabel = "N",
      description = "GPUs that each rank drives; 0 for an MPI or OpenMP job without. Default: 1.")
  int gpusPerRank = 1;

  @Option(
      names = "--ranks-per-gpu",
      paramLabel = "N",
      description = "Ranks that may share a GPU. Default: 1.")
  int ranksPerGpu = 1;

  @Option(
      names = "--cores-per-rank",
      paramLabel = "N",
      description = "Physical cores for each rank. Default: as --cores says.")
  @Nullable Integer coresPerRank;

  @Option(
      names = "--cores",
      paramLabel = "SHARE",
      description =
          "near: equal shares of the cores local to the ranks' GPUs. fair: for each GPU, the node's"
              + " cores divided by its GPUs. all: every free core, nearest first. Default: fair"
              + " where jobs share a node, and else near.")
  @Nullable CoreShare cores;

  @Option(
      names = "--memory-per-rank",
      paramLabel = "SIZE",
      description = "Host memory that each rank needs, such as 64G.")
  Converters.@Nullable Size memoryPerRank;

  @Option(
      names = "--gpu-model",
      paramLabel = "NAME",
      description = "Only GPUs whose model has these words, such as h100 or 'a100 80gb'.")
  @Nullable String gpuModel;

  @Option(
      names = "--gpu-memory",
      paramLabel = "SIZE",
      description = "Only GPUs with at least this much nominal memory, such as 80G.")
  Converters.@Nullable GpuMemory gpuMemory;

  @Option(
      names = "--mix-models",
      description = "Let the job have several models of one vendor's GPUs.")
  boolean mixModels;

  @Option(
      names = "--mig-profile",
      paramLabel = "PROFILE",
      description = "Give each rank a MIG instance of this profile, such as 1g.10gb.")
  @Nullable String migProfile;

  @Option(
      names = "--goal",
      paramLabel = "GOAL",
      description =
          "collective (default): the most all-reduce bandwidth. pairwise: the best links in total"
              + " between all pairs of GPUs. host-bandwidth: spread over PCIe uplinks and NUMA"
              + " nodes.")
  Goal goal = Goal.COLLECTIVE;

  @Option(
      names = "--free-gpus",
      paramLabel = "LIST",
      description =
          "The GPUs to choose from, by nvidia-smi index, such as 0-2,4. Default: all that nobody is"
              + " using.")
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
          "The slowest link allowed between GPUs, as `nvidia-smi topo -m` names it: nvlink, xgmi,"
              + " hccs, pix (one PCIe switch), pxb (several), phb (one host bridge) or node (one"
              + " NUMA node).")
  @Nullable PathClass floor;

  @Option(
      names = "--free-cpus",
      paramLabel = "LIST",
      description =
          "The only CPUs to hand out, by Linux CPU number. Default: all that the cgroup allows.")
  @Nullable CpuSet freeCpus;

  @Option(
      names = "--reserve-cores",
      paramLabel = "N",
      description = "Keep the first N cores of each NUMA node for the system.")
  int reservedCores;

  @Option(names = "--no-smt", description = "Give ranks only the first thread of each core.")
  boolean noSmt;

  @Option(
      names = "--pattern",
      paramLabel = "SPEC",
      description =
          "Map ranks for this traffic: ring, all-to-all, stencil:8x8x8, torus:8x8, or Megatron's"
              + " tp=8,pp=4,dp=16, which also takes cp, ep and order=tp-cp-ep-dp-pp.")
  @Nullable String pattern;

  @Option(
      names = "--traffic",
      paramLabel = "FILE",
      description = "Map ranks for the traffic in a CSV with the header from,to,bytes.")
  @Nullable String trafficFile;

  private @Nullable Traffic traffic(Terminal terminal) throws InputException {
    if (trafficFile == null) {
      return pattern == null ? null : Traffic.pattern(pattern);
    }
    if (pattern != null) {
      throw new UsageException("give either --pattern or --traffic, not both");
    }
    return ranks == null || ranks < 1
        ? TrafficCsv.read(terminal.open(trafficFile))
        : TrafficCsv.read(terminal.open(trafficFile), ranks);
  }

  public PlanRequest request(Terminal terminal) throws InputException {
    PlanRequest.Builder request =
        PlanRequest.builder()
            .traffic(traffic(terminal))
            .ranks(ranks)
            .gpusPerRank(gpusPerRank)
            .ranksPerGpu(ranksPerGpu)
            .coresPerRank(coresPerRank)
            .cores(cores)
            .memoryBytesPerRank(memoryPerRank == null ? null : memoryPerRank.bytes())
            .gpuModel(gpuModel)
            .gpuMemoryBytes(gpuMemory == null ? null : gpuMemory.bytes())
            .mixesModels(mixModels)
            .migProfile(migProfile)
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
