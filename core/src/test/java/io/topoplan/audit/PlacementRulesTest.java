package io.topoplan.audit;

import static io.topoplan.audit.Level.ERROR;
import static io.topoplan.audit.Level.NOTE;
import static io.topoplan.audit.Level.WARNING;
import static io.topoplan.audit.Scene.dgx1;
import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.Fixtures;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Rank;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PlacementRulesTest {
  @Test
  void rankCpuStarved() {
    String rule = "rank-cpu-starved";
    assertThat(dgx1().rank(0, 0, "0,40", "KMP_AFFINITY=compact").fires(rule, ERROR).fix())
        .contains("unset KMP_AFFINITY")
        .endsWith("taskset -apc 0-19,40-59 100");
    Scene loaders =
        dgx1()
            .rank(0, 4, "20-39")
            .process(200, 100, "python", "20-39")
            .process(201, 100, "pt_data_worker", "20")
            .process(202, 100, "pt_data_worker", "20");
    assertThat(loaders.fires(rule, ERROR).fix())
        .contains("for pid in 100 200 201 202; do taskset -apc 20-39,60-79");
    dgx1()
        .rank(0, 0, "3")
        .threads("python", "3", 4, 4)
        .threads("cuda-EvtHandlr", "0-79", 1, 0)
        .fires(rule, ERROR);
    assertThat(dgx1().rank(0, 0, "0").with("cpuset", "0,40").fires(rule, ERROR).fix())
        .contains("--cpus-per-task=8", "\ntorchrun")
        .doesNotContain("taskset");

    dgx1().rank(0, 0, "0").threads("python", "1", 1, 1).threads("python", "2", 1, 1).passes(rule);
    dgx1().rank(0, 0, "0-9").threads("NCCL Service 0", "3", 1, 0).passes(rule);
    new Scene()
        .log("0 Affinity for GPU 0 is empty, ignoring. (GPU affinity =  ; CPU affinity = 0-1).")
        .passes(rule);
  }

  @Test
  void rankCpuOverlap() {
    String rule = "rank-cpu-overlap";
    Finding shared = dgx1().rank(0, 0, "0-2").rank(1, 1, "0-2").fires(rule, WARNING);
    assertThat(shared.subject()).isEqualTo("ranks 0-1");
    assertThat(shared.fix()).endsWith("taskset -apc 0-9,40-49 100\ntaskset -apc 10-19,50-59 101");
    Scene gromacs = dgx1();
    IntStream.range(0, 2)
        .forEach(
            rank ->
                gromacs
                    .rank(rank, rank, "0")
                    .threads("gmx", "1", 1, 1)
                    .threads("gmx", "2", 1, 1)
                    .threads("gmx", "3", 1, 1));
    gromacs.fires(rule, WARNING);

    dgx1().rank(0, 0, "0-19,40-59").rank(1, 1, "0-19,40-59").passes(rule);
    String inRack =
        "%s:1:1 [0] NCCL INFO comm 0x1 rank %s nRanks 2 nNodes 1 MNNVL 1 commId 0xa\n"
            + "%1$s:1:1 [0] NCCL INFO Setting affinity for GPU 0 to 0-2";
    new Scene().log(inRack.formatted("a", 0), inRack.formatted("b", 1)).cannotCheck(rule);
    new Scene()
        .log(
            "a:1:1 [0] NCCL INFO Setting affinity for GPU 0 to 0,96",
            "b:1:1 [0] NCCL INFO Setting affinity for GPU 0 to 0,96")
        .cannotCheck(rule);
  }

  @Test
  void rankCpuRemote() {
    String rule = "rank-cpu-remote";
    assertThat(dgx1().rank(0, 4, "0-9").with("cpuset", "0-9,20-23").fires(rule, WARNING).fix())
        .endsWith("taskset -apc 20-23 100");
    new Scene()
        .log(
            "0 Affinity for GPU 0 is empty, ignoring. (GPU affinity = 0-19 ; CPU affinity ="
                + " 20-39).")
        .fires(rule, WARNING);
    Scene.on(
            Scene.withGpus(
                Fixtures.machine("dgx-a100"),
                gpu -> gpu.toBuilder().pci(Scene.DGX1.gpu(gpu.id()).pci().orElseThrow())))
        .rank(0, 0, "0-15")
        .fires(rule, NOTE);

    dgx1().rank(0, 4, "20-29").threads("NCCL Service 0", "0", 1, 1).passes(rule);
    dgx1().rank(0, 0, "0-9").rank(4, 4, "20-29").listedOn(0, 900).passes(rule);
    dgx1().rank(0, 4, "0-9").with("cpuset", "0-9").passes(rule);
    new Scene()
        .log("0 Affinity for GPU 0 is empty, ignoring. (GPU affinity =  ; CPU affinity = 20-39).")
        .cannotCheck(rule);
  }

  @Test
  void cpusetMissesGpu() {
    dgx1().rank(0, 4, "0-9").with("cpuset", "0-9").fires("cpuset-misses-gpu", WARNING);
    dgx1().rank(0, 4, "0-9").with("cpuset", "0-9,20").passes("cpuset-misses-gpu");
  }

  @Test
  void rankMemoryRemote() {
    String rule = "rank-memory-remote";
    assertThat(
            dgx1().rank(0, 4, "20-29").memory(0, 1_500).memory(1, 500).fires(rule, WARNING).fix())
        .endsWith("migratepages 100 0 1");
    dgx1().rank(0, 4, "20-29").memory(0, 900).memory(1, 100).passes(rule);
    dgx1().rank(0, 4, "20-29").memory(0, 1_500).memory(1, 2_000).passes(rule);
    dgx1().rank(0, 4, "20-29").memory(8, 9_000).memory(1, 100).passes(rule);
  }

  @Test
  void rankUnbound() {
    dgx1().rank(0, 0, "0-79").fires("rank-unbound", NOTE);
    dgx1().process(9, 1, "python", "0-79").listedOn(0, 1).listedOn(4, 1).passes("rank-unbound");
    dgx1().process(1, 0, "torchrun", "0-79").holding(0).rank(0, 0, "0-9").passes("rank-unbound");
  }

  @Test
  void withoutTheDriverRanksAreToldFromTheirLauncherAndWorkers() {
    AuditReport report =
        dgx1()
            .process(10, 1, "torchrun", "0-79", "SLURM_LOCALID=0", "CUDA_VISIBLE_DEVICES=2,5")
            .holding(2, 5)
            .process(
                11,
                10,
                "python",
                "0-9",
                "SLURM_LOCALID=0",
                "LOCAL_RANK=0",
                "CUDA_VISIBLE_DEVICES=2,5")
            .holding(2, 5)
            .process(
                12,
                10,
                "python",
                "20-29",
                "SLURM_LOCALID=0",
                "LOCAL_RANK=1",
                "CUDA_VISIBLE_DEVICES=2,5")
            .holding(2, 5)
            .process(
                13,
                12,
                "python",
                "20-29",
                "SLURM_LOCALID=0",
                "LOCAL_RANK=1",
                "CUDA_VISIBLE_DEVICES=2,5")
            .holding(2, 5)
            .report();
    assertThat(report.ranks())
        .extracting(Rank::gpus)
        .containsExactly(GpuId.listOf(2), GpuId.listOf(5));
    assertThat(report.seen()).anyMatch(line -> line.endsWith("with 1 worker."));
  }

  @Test
  void aPidOrAJobNarrowsTheAudit() {
    Supplier<Scene> two =
        () -> dgx1().rank(0, 0, "0").with("job", "7").rank(1, 1, "2-9").with("job", "8");
    two.get().and(audit -> audit.job("8")).passes("rank-cpu-starved");
    two.get().and(audit -> audit.process(100)).fires("rank-cpu-starved", ERROR);
  }

  @Test
  void duplicateGpu() {
    String rule = "duplicate-gpu";
    String joins =
        "comm 0x1 rank %s nranks 2 cudaDev 0 nvmlDev 0 busId 10000 commId %s - Init START";
    new Scene()
        .log("0 " + joins.formatted(0, "0xa"), "1 " + joins.formatted(1, "0xa"))
        .fires(rule, ERROR);
    dgx1()
        .rank(0, 0, "0-3")
        .threads("pt_nccl_watchdg", "0-3", 1, 0)
        .rank(1, 0, "4-7")
        .threads("pt_nccl_watchdg", "4-7", 1, 0)
        .fires(rule, ERROR);

    new Scene()
        .log(
            "0 " + joins.formatted(0, "0xa"),
            "0 " + joins.formatted(1, "0xb"),
            "b:1:1 [0] NCCL INFO " + joins.formatted(1, "0xa"))
        .cannotCheck(rule);
    dgx1().rank(0, 0, "0-3").rank(1, 0, "4-7").passes(rule);
    new Scene()
        .log(
            "0 NCCL_MULTI_RANK_GPU_ENABLE set by environment to 1.",
            "0 " + joins.formatted(0, "0xa"),
            "1 " + joins.formatted(1, "0xa"))
        .cannotCheck(rule);
  }

  @Test
  void gpuOrderAmbiguous() {
    String rule = "gpu-order-ambiguous";
    Topology mixed =
        Scene.withGpus(
            Scene.DGX1, gpu -> gpu.toBuilder().model(gpu.id().index() == 0 ? "T4" : "A100"));
    Scene.on(mixed).rank(0, 1, "0-9", "CUDA_VISIBLE_DEVICES=1").fires(rule, WARNING);
    Scene.on(mixed)
        .rank(0, 1, "0-9", "CUDA_VISIBLE_DEVICES=1", "CUDA_DEVICE_ORDER=PCI_BUS_ID")
        .passes(rule);
    Scene.on(mixed).rank(0, 1, "0-9", "CUDA_VISIBLE_DEVICES=GPU-1234").passes(rule);
    dgx1().rank(0, 1, "0-9", "CUDA_VISIBLE_DEVICES=1").passes(rule);
  }

  @Test
  void gpuSetSuboptimal() {
    String rule = "gpu-set-suboptimal";
    assertThat(dgx1().rank(0, 0, "0-9").rank(1, 5, "20-29").fires(rule, WARNING).fix())
        .contains("CUDA_VISIBLE_DEVICES=");
    dgx1()
        .scontrol(
            "JobId=1 Nodes=a CPU_IDs=0,40 Mem=0 GRES=gpu:2(IDX:0,5)",
            "JobId=2 Nodes=a CPU_IDs=2,42 Mem=0 GRES=gpu:6(IDX:1-4,6-7)")
        .fires(rule, NOTE);
    dgx1().rank(0, 0, "0-9").rank(1, 4, "20-29").passes(rule);
  }

  @Test
  void peersHidden() {
    String rule = "peers-hidden";
    String job = "JobId=1 Nodes=a CPU_IDs=0-7 Mem=0 GRES=gpu:2(IDX:0-1) TresPerTask=gres/gpu:1";
    dgx1()
        .rank(0, 0, "0-3", "CUDA_VISIBLE_DEVICES=0")
        .rank(1, 1, "4-7", "CUDA_VISIBLE_DEVICES=0")
        .fires(rule, WARNING);
    new Scene()
        .log("a:1:1 [0] transport/p2p.cc:290 NCCL WARN Cuda failure 'invalid device ordinal'")
        .fires(rule, WARNING);
    new Scene().scontrol(job).fires(rule, WARNING);

    dgx1()
        .rank(0, 0, "0-3", "CUDA_VISIBLE_DEVICES=0")
        .rank(1, 1, "4-7", "CUDA_VISIBLE_DEVICES=1")
        .passes(rule);
    new Scene().scontrol(job).log("0 Channel 00/0 : 0[0] -> 1[1] via P2P/IPC").passes(rule);
    new Scene().scontrol(job.replace("gpu:2(IDX:0-1)", "gpu:1(IDX:0)")).passes(rule);
  }

  @Test
  void planNotFollowed() {
    String rule = "plan-not-followed";
    Plan plan =
        Planner.of(Scene.DGX1)
            .plan(PlanRequest.builder().freeGpus(GpuId.listOf(0, 4)).build())
            .planOrThrow();
    assertThat(
            dgx1()
                .rank(0, 0, "0-19")
                .rank(1, 5, "0-79")
                .and(audit -> audit.plan(plan))
                .fires(rule, WARNING)
                .evidence())
        .singleElement()
        .asString()
        .endsWith("GPU 4 and CPUs 20-39,60-79");
    dgx1().rank(0, 0, "0-19").and(audit -> audit.plan(plan)).fires(rule, WARNING);
    dgx1().rank(0, 0, "0-19").rank(1, 4, "20-39,60-79").and(audit -> audit.plan(plan)).passes(rule);
    dgx1().and(audit -> audit.plan(plan)).cannotCheck(rule);
  }
}
