package io.topoplan.audit.internal.rules.job;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.topoplan.audit.internal.facts.ConfigValues;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.NcclLog;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.facts.Setting;
import io.topoplan.audit.internal.facts.SlurmState;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.facts.Symptom;
import io.topoplan.audit.internal.facts.Transport;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.DevicePath;
import io.topoplan.model.PathClass;
import io.topoplan.model.internal.Connectivity;
import io.topoplan.slurm.ConfigFile;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Rules on what keeps NCCL from using its fast transports between a host's GPUs. */
public final class TransportRules {
  private static final String HIDDEN =
      "Each rank can see only its own GPU, so ranks of one host that communicate cannot use NVLink"
          + " or P2P. Independent tasks lose nothing.";
  private static final String HIDDEN_FIX =
      Fix.of(
          "Give the GPUs to the job and not to each task, or from Slurm 23.11 add"
              + " --gres-flags=allow-task-sharing. On Kubernetes, run one pod on each node.",
          "#SBATCH --gpus-per-node=N");

  private TransportRules() {}

  /** Finds ranks that are each confined to one GPU, and so cannot use P2P. */
  public static void peersHidden(Evidence evidence, Verdict verdict) {
    NcclLog log = evidence.log();
    log.forEach(Symptom.HIDDEN_PEER, (host, line) -> hidden(verdict, false).quoting(line));
    if (verdict.checks(log.uses(Transport.P2P))) {
      return;
    }
    for (LoggedHost host : log.hosts()) {
      // A rank that is confined calls its GPU 0.
      boolean seesOthers = host.ranks().stream().anyMatch(rank -> rank.nvmlDevice().orElse(0) > 0);
      verdict.checks(seesOthers && !log.channels().isEmpty());
      verdict.doubts(!seesOthers && (host.ranks().size() > 1 || !host.pairs().isEmpty()));
      if (!log.channels().isEmpty()
          && host.ranks().stream().allMatch(rank -> rank.nvmlDevice().equals(Optional.of(0)))
          && host.busIds().size() > 1) {
        for (LoggedRank rank : host.ranks()) {
          Fault fault = hidden(verdict, true).of(rank.subject());
          rank.membership().ifPresent(member -> fault.quoting(member.line()));
        }
      }
    }
    for (List<ObservedRank> job :
        ObservedRank.localJobs(evidence.ranks(ObservedRank.Origin.PROCESS))) {
      if (verdict.checks(true) && isConfined(job)) {
        for (ObservedRank rank : job) {
          String quote = rank.quote() + ", and calls that GPU 0";
          hidden(verdict, !rank.runsNccl()).of(rank.subject()).quoting(quote);
        }
      }
    }
    Optional<ConfigFile> cgroup = evidence.site().cgroupConf();
    boolean isolates = cgroup.isEmpty() || ConfigValues.isOn(cgroup.get(), "ConstrainDevices");
    for (SlurmState.Job job : evidence.slurm().jobs()) {
      if (verdict.checks(true) && isolates && job.gpuPerTask().isPresent() && job.gpus() > 1) {
        String quote = job.line() + " " + job.gpuPerTask().get();
        hidden(verdict, true).of(Subject.job(job.id())).quoting(quote);
      }
    }
  }

  private static Fault hidden(Verdict verdict, boolean inferred) {
    return verdict.fire(HIDDEN, HIDDEN_FIX).likelyIf(inferred);
  }

  /** Returns whether different GPUs are each called GPU 0, which only a device cgroup causes. */
  private static boolean isConfined(List<ObservedRank> job) {
    return job.stream().allMatch(rank -> rank.localRank().isPresent() && rank.gpus().size() == 1)
        && job.stream().allMatch(rank -> "0".equals(rank.environment().get("CUDA_VISIBLE_DEVICES")))
        && job.stream().map(ObservedRank::gpus).distinct().count() > 1;
  }

  /** Finds GPUs that are joined by NVLink but talk through host memory or the network. */
  public static void nvlinkUnused(Evidence evidence, Verdict verdict) {
    NcclLog log = evidence.log();
    Map<Integer, List<LoggedRank>> byNumber =
        log.ranks()
            .filter(rank -> rank.rank().isPresent())
            .collect(groupingBy(rank -> rank.rank().orElseThrow()));
    String fix = nvlinkFix(evidence);
    boolean numbersAreUnique =
        log.ranks().noneMatch(LoggedRank::renumbered)
            && byNumber.values().stream().allMatch(ranks -> ranks.size() == 1);
    for (MatchedHost host : evidence.logHosts()) {
      if (host.node().filter(Connectivity::showsLinks).isEmpty()) {
        continue;
      }
      for (Map.Entry<LoggedHost.Pair, SourceLine> pair : host.logged().pairs().entrySet()) {
        Optional<DevicePath> path = host.path(pair.getKey());
        verdict.doubts(path.isEmpty() && pair.getKey().transport() == Transport.SHM);
        if (verdict.checks(path.isPresent()) && pair.getKey().transport() == Transport.SHM) {
          fireIfNvlink(fix, host, path.orElseThrow(), Transport.SHM, pair.getValue(), verdict);
        }
      }
      for (LoggedRank rank : numbersAreUnique ? host.logged().ranks() : List.<LoggedRank>of()) {
        for (Map.Entry<Integer, SourceLine> sent : rank.networkPeers().entrySet()) {
          SourceLine line = sent.getValue();
          byNumber.getOrDefault(sent.getKey(), List.of()).stream()
              .filter(peer -> peer.host().isPresent() && peer.host().equals(rank.host()))
              .flatMap(peer -> host.path(rank, peer).stream())
              .forEach(path -> fireIfNvlink(fix, host, path, Transport.NET, line, verdict));
        }
      }
    }
  }

  private static String nvlinkFix(Evidence evidence) {
    Stream<String> disabling = evidence.disabledTransports().map(Setting::name).distinct();
    List<String> variables = disabling.filter(name -> name.contains("P2P")).toList();
    return variables.isEmpty()
        ? Fix.of(
            "No variable turns P2P off, so look for isolation: ranks confined to one GPU each"
                + " (--gpus-per-task), or in separate containers. Then see that the driver"
                + " allows it:",
            "nvidia-smi topo -p2p n")
        : Fix.of("Before the job starts:", "unset " + String.join(" ", variables));
  }

  private static void fireIfNvlink(
      String fix,
      MatchedHost host,
      DevicePath path,
      Transport transport,
      SourceLine quote,
      Verdict verdict) {
    if (path.pathClass() != PathClass.NVLINK) {
      return;
    }
    String detour = transport == Transport.SHM ? "shared memory" : "the network";
    verdict
        .fire("GPUs that NVLink joins talk through " + detour + ".", fix)
        .of(host.logged().subject())
        .likelyIf(host.inferred())
        .quoting(quote + ", though " + Hardware.quote(path));
  }

  /** Finds variables that turn off one of NCCL's fast transports. */
  public static void transportDisabledByEnv(Evidence evidence, Verdict verdict) {
    verdict.checks(evidence.showsEnvironment());
    List<Setting> settings = evidence.disabledTransports().toList();
    if (!settings.isEmpty()) {
      // Many releases log NCCL_P2P_DISABLE=1 as the level LOC.
      String names =
          settings.stream()
              .map(Setting::name)
              .map(name -> name.contains("P2P") ? "NCCL_P2P_DISABLE NCCL_P2P_LEVEL" : name)
              .distinct()
              .collect(joining(" "));
      verdict
          .fire(
              "The environment turns off a fast transport.",
              "Try without. If the job then hangs, the variable was hiding a fault such as"
                  + " acs-redirect.",
              "unset " + names)
          .quoting(settings.stream().map(Setting::quote).toList());
    }
  }
}
