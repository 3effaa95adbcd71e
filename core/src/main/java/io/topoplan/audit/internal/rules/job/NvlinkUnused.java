package io.topoplan.audit.internal.rules.job;

import static java.util.stream.Collectors.groupingBy;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.Setting;
import io.topoplan.audit.internal.facts.Transport;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.DevicePath;
import io.topoplan.model.PathClass;
import io.topoplan.model.internal.Connectivity;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Two GPUs that NVLink joins talk through host memory or the network. */
public final class NvlinkUnused {
  private NvlinkUnused() {}

  public static void check(Evidence evidence, Verdict verdict) {
    Map<Integer, List<LoggedRank>> byNumber =
        evidence
            .log()
            .ranks()
            .filter(rank -> rank.rank().isPresent())
            .collect(groupingBy(rank -> rank.rank().orElseThrow()));
    boolean numbersAreUnique =
        evidence.log().ranks().noneMatch(LoggedRank::renumbered)
            && byNumber.values().stream().allMatch(ranks -> ranks.size() == 1);
    for (MatchedHost host : evidence.logHosts()) {
      if (host.node().filter(Connectivity::showsLinks).isEmpty()) {
        continue;
      }
      for (Map.Entry<LoggedHost.Pair, SourceLine> pair : host.logged().pairs().entrySet()) {
        Optional<DevicePath> path = host.path(pair.getKey());
        if (verdict.checks(path.isPresent()) && pair.getKey().transport() == Transport.SHM) {
          fire(evidence, host, path.orElseThrow(), Transport.SHM, pair.getValue(), verdict);
        }
      }
      for (LoggedRank rank : numbersAreUnique ? host.logged().ranks() : List.<LoggedRank>of()) {
        rank.networkPeers()
            .forEach(
                (number, line) ->
                    byNumber.getOrDefault(number, List.of()).stream()
                        .filter(peer -> peer.host().isPresent() && peer.host().equals(rank.host()))
                        .flatMap(peer -> host.path(rank, peer).stream())
                        .forEach(path -> fire(evidence, host, path, Transport.NET, line, verdict)));
      }
    }
  }

  private static void fire(
      Evidence evidence,
      MatchedHost host,
      DevicePath path,
      Transport transport,
      SourceLine quote,
      Verdict verdict) {
    if (path.pathClass() != PathClass.NVLINK) {
      return;
    }
    List<String> variables =
        evidence
            .disabledTransports()
            .map(Setting::name)
            .filter(name -> name.contains("P2P"))
            .distinct()
            .toList();
    String fix =
        variables.isEmpty()
            ? Fix.of(
                "No variable turns P2P off, so look for isolation: ranks confined to one GPU each"
                    + " (--gpus-per-task), or in separate containers. Then see that the driver"
                    + " allows it:",
                "nvidia-smi topo -p2p n")
            : Fix.of("Before the job starts:", "unset " + String.join(" ", variables));
    String detour = transport == Transport.SHM ? "shared memory" : "the network";
    verdict
        .fire("GPUs that NVLink joins talk through " + detour + ".", fix)
        .of(host.logged().subject())
        .likelyIf(host.inferred())
        .quoting(quote + ", though " + Hardware.quote(path));
  }
}
