package io.topoplan.audit.internal.rules.job;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.math.LongMath;
import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Allocation;
import io.topoplan.audit.internal.facts.Binding;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Nearness;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Regeneration;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.NumaId;
import io.topoplan.model.NumaNode;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Rules on the distance from a rank's CPUs and memory to its GPUs. */
public final class LocalityRules {
  private static final String CPUSET_FIX =
      Fix.of(
          "Pinning cannot help. Submit the job so that Slurm waits for cores beside its GPUs. If"
              + " that does not fix it, gres.conf's Cores= is wrong or missing: audit that too.",
          "#SBATCH --gres-flags=enforce-binding");
  private static final String CPUS_FAR = "None of the CPUs is local to the GPU.";
  private static final long MIN_REMOTE_BYTES = 1L << 30;
  private static final String UNBOUND =
      "The rank has one GPU but may run on any socket. Binding it usually gains a few percent at"
          + " most.";

  private LocalityRules() {}

  /** Finds a job that owns no CPU near one of its GPUs, which no pinning can fix. */
  public static void cpusetMissesGpu(Evidence evidence, Verdict verdict) {
    for (Allocation allocation : evidence.allocations()) {
      CpuSet cpus = allocation.cpus().orElse(CpuSet.empty());
      for (List<GpuId> gpu : Lists.partition(allocation.gpus(), 1)) {
        Nearness nearness = Nearness.of(allocation.node(), gpu, cpus);
        if (verdict.checks(nearness != Nearness.UNKNOWN) && nearness.isAway()) {
          String near =
              DeviceNumbers.gpus(gpu) + " are " + Nearness.cpusNear(allocation.node(), gpu);
          cpusetAway(nearness, evidence, verdict)
              .of(allocation.subjects())
              .likelyIf(allocation.inferred())
              .quoting(allocation.quote() + " is CPUs " + cpus + "; near " + near);
        }
      }
    }
    for (ObservedRank rank : evidence.ranks()) {
      CpuSet cpuset = rank.cpuset().orElse(CpuSet.empty());
      // A plan gives a rank of several GPUs the cores near any of them.
      for (List<GpuId> gpus :
          rank.origin() == ObservedRank.Origin.PLAN
              ? List.of(rank.gpus())
              : Lists.partition(rank.gpus(), 1)) {
        Nearness nearness =
            rank.node().map(node -> Nearness.of(node, gpus, cpuset)).orElse(Nearness.UNKNOWN);
        if (verdict.checks(nearness != Nearness.UNKNOWN) && nearness.isAway()) {
          cpusetAway(nearness, evidence, verdict)
              .ofPlacement(rank)
              .quoting(rank.quoteWithLocality() + "; the job has only " + cpuset);
        }
      }
    }
  }

  private static Fault cpusetAway(Nearness nearness, Evidence evidence, Verdict verdict) {
    return nearness == Nearness.FAR
        ? verdict.fire("The job has no core on the socket of a GPU that it uses.", CPUSET_FIX)
        : verdict.fire(
            Level.NOTE,
            "The job has cores on its GPU's socket, but none on its NUMA node.",
            Fix.of(
                "No option of a job helps, since Slurm keeps cores beside GPUs by socket. This"
                    + " makes NUMA nodes its sockets, and says what that costs. On the node:",
                Regeneration.command(evidence.site(), "--numa-as-socket")));
  }

  /** Finds ranks that run far from their GPU, although their job owns CPUs near it. */
  public static void rankCpuRemote(Evidence evidence, Verdict verdict) {
    Map<List<String>, Binding> bindings = BindingRules.byProcess(evidence);
    for (ObservedRank rank : evidence.ranks()) {
      Binding binding = bindings.get(List.of(rank.host().orElse(""), rank.pid().orElse("")));
      CpuSet cpus = rank.cpus().orElse(CpuSet.empty());
      Nearness nearness = rank.nearness(cpus);
      if (binding != null && rank.origin() == ObservedRank.Origin.LOG && rank.gpuCpus().isEmpty()) {
        Nearness bound = rank.nearness(binding.cpus());
        if (verdict.checks(bound != Nearness.UNKNOWN) && bound.isAway()) {
          cpusAway(rank, bound, Rebinding.unpinned(evidence.log().launcher()), verdict)
              .likelyIf(rank.inferred())
              .quoting(binding.line());
        }
      } else if (rank.origin() == ObservedRank.Origin.LOG) {
        // Before 2.28 the logged CPUs are near by construction, so they show nothing.
        if (verdict.checks(rank.gpuCpus().isPresent() && !cpus.isEmpty())
            && !cpus.intersects(rank.gpuCpus().get())) {
          String fix =
              Fix.of(
                  "Bind each rank beside its GPU, as `topoplan run -- COMMAND` does if the launcher"
                      + " pins nothing. For these, by hand:",
                  "numactl --physcpubind=" + rank.gpuCpus().get() + " COMMAND");
          cpusAway(rank, nearness == Nearness.SAME_SOCKET ? nearness : Nearness.FAR, fix, verdict)
              .likelyIf(nearness == Nearness.UNKNOWN)
              .quoting(rank.quote());
        }
      } else if (verdict.checks(nearness != Nearness.UNKNOWN)
          && nearness.isAway()
          && !rank.cpuset().map(rank::nearness).orElse(Nearness.UNKNOWN).isAway()) {
        cpusAway(rank, nearness, Rebinding.fix(evidence, rank), verdict)
            .likelyIf(rank.inferred())
            .quoting(rank.quoteWithLocality());
      }
    }
  }

  private static Fault cpusAway(ObservedRank rank, Nearness nearness, String fix, Verdict verdict) {
    boolean far = nearness == Nearness.FAR;
    String text = far ? CPUS_FAR : "The CPUs are on the GPU's socket, but on another NUMA node.";
    return verdict.fire(far ? Level.WARNING : Level.NOTE, text, fix).of(rank.subject());
  }

  /** Finds ranks with most of their memory on another socket than their GPU. */
  public static void rankMemoryRemote(Evidence evidence, Verdict verdict) {
    for (ObservedRank rank : evidence.ranks()) {
      rank.processes().stream()
          .limit(1)
          .flatMap(process -> process.privateBytes().stream())
          .forEach(bytes -> rank.node().ifPresent(node -> checkMemory(rank, node, bytes, verdict)));
    }
  }

  private static void checkMemory(
      ObservedRank rank, Topology node, Map<NumaId, Long> bytes, Verdict verdict) {
    CpuSet near = Nearness.cpusNear(node, rank.gpus());
    CpuSet wanted = near.isEmpty() ? rank.cpus().orElseThrow() : near;
    CpuSet home = Nearness.socketsOf(node, wanted);
    Map<NumaId, Long> onCpuNodes =
        Maps.filterKeys(bytes, id -> !Nearness.cpusOf(node, id).isEmpty());
    Map<NumaId, Long> remote =
        Maps.filterKeys(onCpuNodes, id -> !Nearness.cpusOf(node, id).intersects(home));
    Optional<NumaNode> target =
        node.numaNodes().stream()
            .filter(numa -> numa.cpus().filter(wanted::intersects).isPresent())
            .filter(numa -> numa.memoryBytes().orElse(1L) > 0)
            .findFirst();
    if (verdict.checks(target.isPresent())
        && sum(remote) > MIN_REMOTE_BYTES
        && sum(remote) > sum(onCpuNodes) / 2) {
      String from =
          remote.keySet().stream().map(id -> String.valueOf(id.index())).collect(joining(","));
      String share =
          (sum(remote) >> 20) + " of " + (sum(onCpuNodes) >> 20) + " MiB on NUMA node " + from;
      int to = target.orElseThrow().id().index();
      long pid = rank.runningPid();
      String text = "Most of the process's own memory is on another socket than its ";
      String advice =
          "This moves the pages, if that node has room. Next time bind before the program starts:"
              + " numactl --preferred=";
      String fix = Fix.of(advice + to + " COMMAND", "migratepages " + pid + " " + from + " " + to);
      verdict
          .fire(text + (near.isEmpty() ? "CPUs." : "GPU."), fix)
          .ofPlacement(rank)
          .quoting("/proc/" + pid + "/numa_maps has " + share + "; " + rank.quoteWithLocality());
    }
  }

  private static long sum(Map<NumaId, Long> bytes) {
    return bytes.values().stream().reduce(0L, LongMath::saturatedAdd);
  }

  /** Finds ranks that have one GPU but may migrate to another socket. */
  public static void rankUnbound(Evidence evidence, Verdict verdict) {
    for (ObservedRank rank : evidence.ranks()) {
      Topology node = rank.node().orElse(null);
      if (node == null
          || rank.origin() == ObservedRank.Origin.LOG
          || !verdict.checks(!Nearness.cpusNear(node, rank.gpus()).isEmpty())
          || rank.gpus().size() != 1) {
        continue;
      }
      CpuSet cpus = rank.cpus().orElse(node.cpus().online());
      CpuSet elsewhere = cpus.minus(Nearness.socketsOf(node, Nearness.cpusNear(node, rank.gpus())));
      boolean wanders =
          rank.nearness(cpus) == Nearness.NEAR && rank.nearness(elsewhere) == Nearness.FAR;
      // A plan that binds across sockets does so because it lacks cores, and says so itself.
      if (wanders && (rank.origin() == ObservedRank.Origin.PROCESS || rank.cpus().isEmpty())) {
        String fix = Rebinding.fix(evidence, rank);
        verdict.fire(UNBOUND, fix).ofPlacement(rank).quoting(rank.quoteWithLocality());
      }
    }
  }
}
