package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Allocation;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.facts.Setting;
import io.topoplan.audit.internal.facts.SlurmSite;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Regeneration;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Connectivity;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.model.internal.HostKind;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.GpuRequest;
import io.topoplan.plan.Planner;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Rules on which GPUs a job and its ranks use. */
public final class GpuChoiceRules {
  private static final String DUPLICATE =
      "Several ranks of one communicator use the same GPU, which NCCL refuses.";
  private static final String DUPLICATE_FIX =
      Fix.of(
          "Start no more ranks on a host than it has GPUs, and have each choose its device by its"
              + " local rank before NCCL starts. In PyTorch:",
          "torch.cuda.set_device(int(os.environ[\"LOCAL_RANK\"]))");

  private GpuChoiceRules() {}

  /** Finds ranks of one communicator on the same GPU, which NCCL refuses. */
  public static void duplicateGpu(Evidence evidence, Verdict verdict) {
    // NCCL finishes no set-up in which ranks share a GPU.
    verdict.checks(evidence.log().showsSetUp());
    evidence
        .log()
        .duplicates()
        .forEach(
            (rank, quote) -> duplicate(verdict, false).of(rank.map(Subject::rank)).quoting(quote));
    if (!evidence.isOn("NCCL_MULTI_RANK_GPU_ENABLE")) {
      evidence.logHosts().forEach(host -> loggedDuplicates(host, verdict));
      ObservedRank.localJobs(evidence.ranks(ObservedRank.Origin.PROCESS))
          .forEach(job -> runningDuplicates(job, verdict));
    }
  }

  /**
   * Finds logged ranks with one bus id. A communicator that NCCL accepted is left alone, because
   * two machines can log the same name: NCCL cuts it at the first dot.
   */
  private static void loggedDuplicates(MatchedHost host, Verdict verdict) {
    Stream<LoggedRank> candidates =
        host.logged().ranks().stream()
            .filter(rank -> rank.host().isPresent() && rank.busId().isPresent())
            .filter(rank -> rank.communicator().isPresent() && !rank.membership().get().accepted())
            .filter(rank -> host.gpu(rank).filter(gpu -> hasMig(host.node(), gpu)).isEmpty());
    for (List<LoggedRank> sharing :
        Groups.by(candidates, rank -> List.of(rank.communicator(), rank.busId()))) {
      if (sharing.stream().map(LoggedRank::rank).distinct().count() > 1) {
        for (LoggedRank rank : sharing) {
          duplicate(verdict, false).of(rank.subject()).quoting(rank.membership().get().line());
        }
      }
    }
  }

  private static void runningDuplicates(List<ObservedRank> job, Verdict verdict) {
    verdict.checks(job.stream().anyMatch(rank -> !rank.gpus().isEmpty()));
    Stream<ObservedRank> candidates =
        job.stream()
            .filter(rank -> !rank.inferred() && rank.runsNccl())
            .filter(rank -> rank.gpus().size() == 1 && !hasMig(rank.node(), rank.gpus().get(0)));
    for (List<ObservedRank> sharing : Groups.by(candidates, ObservedRank::gpus)) {
      if (sharing.stream().flatMap(rank -> rank.localRank().stream()).distinct().count() > 1) {
        sharing.forEach(rank -> duplicate(verdict, true).shownBy(rank));
      }
    }
  }

  private static Fault duplicate(Verdict verdict, boolean inferred) {
    return verdict.fire(DUPLICATE, DUPLICATE_FIX).likelyIf(inferred);
  }

  private static boolean hasMig(Optional<Topology> node, GpuId gpu) {
    return node.flatMap(known -> known.gpu(gpu).migEnabled()).orElse(false);
  }

  /** Finds a job whose ring crosses PCIe, although as many GPUs could stay on NVLink. */
  public static void gpuSetSuboptimal(Evidence evidence, Verdict verdict) {
    Map<HostKind, Planner> planners = new HashMap<>();
    for (Allocation allocation : evidence.allocations()) {
      if (verdict.checks(Connectivity.showsLinks(allocation.node()))
          && allocation.gpus().size() > 1) {
        HostKind kind = HostKind.of(allocation.node());
        Planner planner = planners.computeIfAbsent(kind, unused -> Planner.of(kind.node()));
        checkRing(allocation, planner, evidence.site(), verdict);
      }
    }
  }

  private static void checkRing(
      Allocation allocation, Planner planner, SlurmSite site, Verdict verdict) {
    int count = allocation.gpus().size();
    List<GpuId> usable = allocation.node().jobGpus();
    GpuRequest given = GpuRequest.builder(count).freeGpus(allocation.gpus()).build();
    DevicePath weakest = planner.chooseGpus(given).choiceOrThrow().weakestLink().orElseThrow();
    Optional<GpuChoice> onIdleNode = linked(planner, count, usable, weakest);
    if (onIdleNode.isEmpty()) {
      return;
    }
    List<GpuId> idle = usable.stream().filter(gpu -> !allocation.busyGpus().contains(gpu)).toList();
    Optional<GpuChoice> free = linked(planner, count, idle, weakest);
    List<GpuId> better = free.orElse(onIdleNode.get()).gpus();
    String text =
        "The job's best ring crosses PCIe, while that of %s would not%s."
            .formatted(
                DeviceNumbers.gpus(better),
                free.isPresent() ? "" : ", though other jobs are there");
    Level level = free.isPresent() ? Level.WARNING : Level.NOTE;
    verdict
        .fire(level, text, ringFix(allocation, better, site))
        .of(allocation.subjects())
        .likelyIf(allocation.inferred())
        .quoting(allocation.quote() + "; " + Hardware.quote(weakest));
  }

  private static String ringFix(Allocation allocation, List<GpuId> better, SlurmSite site) {
    if (!allocation.bySlurm()) {
      return Fix.of(
          "Start the job on linked GPUs:",
          "export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=" + DeviceNumbers.list(better));
    }
    if (site.gresConf().isPresent()
        && site.gresLines().stream()
            .noneMatch(
                line ->
                    line.get("Links").isPresent()
                        || line.get("AutoDetect").filter("nvml"::equalsIgnoreCase).isPresent())) {
      return Fix.of(
          "No option of a job helps while gres.conf has no Links=. This writes them, with the"
              + " job_submit.lua that makes Slurm use them. On the node:",
          Regeneration.command(site, "--links always"));
    }
    return Fix.of(
        "Slurm looks for linked GPUs only if gres.conf has Links= and a one-node job asks with"
            + " --gpus. `topoplan slurm` writes the links, and a job_submit.lua that asks so for"
            + " every such job. Until then, submit with:",
        "#SBATCH --nodes=1 --gpus=" + better.size());
  }

  /** Returns the best free GPUs, if their ring stays on NVLink where the used one does not. */
  private static Optional<GpuChoice> linked(
      Planner planner, int count, List<GpuId> free, DevicePath used) {
    return planner.chooseGpus(GpuRequest.builder(count).freeGpus(free).build())
                instanceof GpuChoice choice
            && LinkRates.avoidsPcie(choice.weakestLink().orElseThrow(), used)
        ? Optional.of(choice)
        : Optional.empty();
  }

  /** Finds a job that picks among different GPU models by index. CUDA counts the fastest first. */
  public static void gpuOrderAmbiguous(Evidence evidence, Verdict verdict) {
    for (ObservedRank rank : evidence.ranks(ObservedRank.Origin.PROCESS)) {
      List<String> models =
          rank.node().stream()
              .flatMap(node -> node.gpus().stream())
              .filter(gpu -> gpu.vendor() == Vendor.NVIDIA)
              .flatMap(gpu -> gpu.model().stream())
              .distinct()
              .toList();
      Optional<Setting> byIndex =
          rank.setting("CUDA_VISIBLE_DEVICES").filter(set -> set.value().matches("\\d[\\d, ]*"));
      if (verdict.checks(!models.isEmpty())
          && models.size() > 1
          && byIndex.isPresent()
          && rank.setting("CUDA_DEVICE_ORDER").isEmpty()) {
        verdict
            .fire(
                "The GPUs differ ("
                    + String.join(", ", models)
                    + "), so CUDA's numbers for them need not be nvidia-smi's or the scheduler's.",
                "Before the job starts:",
                "export CUDA_DEVICE_ORDER=PCI_BUS_ID")
            .of(rank.subject())
            .quoting(byIndex.get().quote() + " and no CUDA_DEVICE_ORDER");
      }
    }
  }
}
