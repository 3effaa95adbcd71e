package io.topoplan.audit.internal.rules.job;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Maps;
import com.google.common.math.LongMath;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Nearness;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import io.topoplan.model.NumaNode;
import io.topoplan.model.Topology;
import java.util.Map;
import java.util.Optional;

/** Most of a rank's memory is on another socket than its GPU. */
public final class RankMemoryRemote {
  private static final long MIN_BYTES = 1L << 30;

  private RankMemoryRemote() {}

  public static void check(Evidence evidence, Verdict verdict) {
    for (ObservedRank rank : evidence.ranks()) {
      rank.processes().stream()
          .limit(1)
          .flatMap(process -> process.privateBytes().stream())
          .forEach(bytes -> rank.node().ifPresent(node -> check(rank, node, bytes, verdict)));
    }
  }

  private static void check(
      ObservedRank rank, Topology node, Map<NumaId, Long> bytes, Verdict verdict) {
    CpuSet near = Nearness.cpusNear(node, rank.gpus());
    CpuSet wanted = near.isEmpty() ? rank.cpus().orElseThrow() : near;
    CpuSet home = Nearness.socketsOf(node, wanted);
    Map<NumaId, Long> onCpuNodes =
        Maps.filterKeys(bytes, id -> !Nearness.cpusOf(node, Optional.of(id)).isEmpty());
    Map<NumaId, Long> remote =
        Maps.filterKeys(onCpuNodes, id -> !Nearness.cpusOf(node, Optional.of(id)).intersects(home));
    Optional<NumaNode> target =
        node.numaNodes().stream()
            .filter(
                numa ->
                    numa.cpus().filter(wanted::intersects).isPresent()
                        && numa.memoryBytes().orElse(1L) > 0)
            .findFirst();
    if (verdict.checks(target.isPresent())
        && sum(remote) > MIN_BYTES
        && sum(remote) > sum(onCpuNodes) / 2) {
      String from =
          remote.keySet().stream().map(id -> String.valueOf(id.index())).collect(joining(","));
      String share =
          (sum(remote) >> 20) + " of " + (sum(onCpuNodes) >> 20) + " MiB on NUMA node " + from;
      int to = target.orElseThrow().id().index();
      verdict
          .fire(
              "Most of the process's own memory is on another socket than its "
                  + (near.isEmpty() ? "CPUs." : "GPU."),
              Fix.of(
                  "This moves the pages, if that node has room. Next time bind before the program"
                      + " starts: numactl --preferred="
                      + to
                      + " COMMAND",
                  "migratepages " + rank.runningPid() + " " + from + " " + to))
          .of(rank.subject())
          .likelyIf(rank.inferred())
          .quoting(
              "/proc/"
                  + rank.runningPid()
                  + "/numa_maps has "
                  + share
                  + "; "
                  + rank.quoteWithLocality());
    }
  }

  private static long sum(Map<NumaId, Long> bytes) {
    return bytes.values().stream().reduce(0L, LongMath::saturatedAdd);
  }
}
