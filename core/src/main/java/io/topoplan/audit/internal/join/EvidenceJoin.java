package io.topoplan.audit.internal.join;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ImmutableSetMultimap;
import io.topoplan.audit.internal.facts.Allocation;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.MatchedHost;
import io.topoplan.audit.internal.facts.NcclLog;
import io.topoplan.audit.internal.facts.Networks;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.facts.SlurmSite;
import io.topoplan.audit.internal.facts.SlurmState;
import io.topoplan.audit.internal.facts.SlurmState.Job;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.source.processes.RunningRanks;
import io.topoplan.input.InputException;
import io.topoplan.json.internal.Observations;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.internal.parse.Scontrol;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * Joins the inputs of an audit into its {@link Evidence}, in these stages:
 *
 * <ol>
 *   <li>match the hosts in the logs, and in Slurm's files, to the nodes that were given;
 *   <li>take the ranks from the best source that has any;
 *   <li>work out what each job owns, from scontrol and from the ranks;
 *   <li>note the hosts whose hardware is unknown.
 * </ol>
 */
public final class EvidenceJoin {
  static final String NO_SOURCE =
      "no source describes the host; add a capture as a SOURCE, or in a --fleet folder";

  private final Inputs inputs;
  private final Hardware hardware;
  private final ImmutableSetMultimap.Builder<String, Subject> skipped =
      ImmutableSetMultimap.builder();

  private EvidenceJoin(Inputs inputs) {
    this.inputs = inputs;
    this.hardware = new Hardware(inputs.node, inputs.fleet, inputs.unreadable);
  }

  public static Evidence of(Inputs inputs) throws InputException {
    return new EvidenceJoin(inputs).join();
  }

  private Evidence join() throws InputException {
    NcclLog log = inputs.logs.result();
    if (log.isEmpty() && log.testRunsSeen() == 0 && !log.filesWithoutNccl().isEmpty()) {
      throw new InputException(
          log.filesWithoutNccl().get(0),
          1,
          "has no NCCL output; run the job with NCCL_DEBUG=INFO. Nor has it a launcher's bindings,"
              + " or a table of nccl-tests");
    }
    List<MatchedHost> logHosts = LogMatcher.hosts(log, hardware);
    List<ConfiguredNode> nodes = ConfigMatcher.nodes(inputs, hardware);

    List<ObservedRank> ranks = runningRanks();
    ranks = ranks.isEmpty() ? LogMatcher.ranks(logHosts) : ranks;
    ranks = ranks.isEmpty() && inputs.plans.size() == 1 ? plannedRanks(inputs.plans.get(0)) : ranks;

    List<Allocation> allocations =
        new ArrayList<>(new SlurmAllocations(inputs, hardware, nodes, skipped).find());
    allocations.addAll(RankAllocations.find(inputs, log, ranks));

    // With no node at all, the rules that need one are not checked, and no host is singled out.
    if (!hardware.kinds().isEmpty()) {
      skipUnknownHosts(log, logHosts, ranks, nodes);
    }
    skipped.putAll(
        "no source of the host can be used",
        Subject.hosts(List.copyOf(inputs.unreadable.keySet())));
    nodes.stream()
        .filter(ConfiguredNode::hasOtherGresConf)
        .forEach(
            node ->
                skipped.putAll(
                    "this gres.conf is for another kind of node; if they have none of their own,"
                        + " Slurm finds no GPUs there",
                    node.subjects()));
    List<ConfigFile> slurmConf = List.copyOf(inputs.slurmConf);
    return new Evidence(
        hardware,
        inputs.baseline,
        inputs.observations,
        inputs.pci,
        log,
        logHosts,
        new SlurmSite(nodes, slurmConf, inputs.gresConf, inputs.cgroupConf, inputs.version),
        slurmState(),
        Networks.of(
            inputs.fabric,
            inputs.topologyConf,
            hardware,
            slurmConf.isEmpty()
                ? Set.of()
                : nodes.stream().flatMap(node -> node.hosts().stream()).collect(toSet())),
        List.copyOf(inputs.plans),
        !inputs.pids.isEmpty(),
        inputs.nodeAlone,
        ranks,
        List.copyOf(allocations),
        skipped.build());
  }

  private List<ObservedRank> runningRanks() throws InputException {
    Observations seen = inputs.observations.orElse(null);
    if (seen == null) {
      return List.of();
    }
    for (long pid : inputs.pids) {
      if (!seen.processes().containsKey(pid)) {
        throw new InputException(
            "process " + pid, "is not among the processes that were seen; has it ended?");
      }
    }
    RunningRanks running = new RunningRanks(seen, inputs.node, inputs.pids, inputs.job);
    if (inputs.job.isPresent()
        && inputs.scontrol.jobs == 0
        && seen.processes().values().stream().noneMatch(running::isChosen)) {
      String host = seen.host().orElse("the observed host");
      String advice = "run this on one of its nodes, or give --scontrol";
      throw new InputException(
          "job " + inputs.job.get(), "has no process on " + host + "; " + advice);
    }
    return running.find();
  }

  /** Returns a plan's ranks as if they were running. A node that lacks their GPUs is not used. */
  private List<ObservedRank> plannedRanks(Plan plan) {
    Function<Optional<String>, Optional<Topology>> nodes = hardware.among(plan);
    List<ObservedRank> ranks = new ArrayList<>();
    for (List<Rank> local : Groups.by(plan.ranks().stream(), Rank::node)) {
      Optional<String> host = local.get(0).node();
      List<GpuId> gpus = local.stream().flatMap(rank -> rank.gpus().stream()).toList();
      Optional<Topology> node = nodes.apply(host).filter(known -> known.gpuIds().containsAll(gpus));
      CpuSet all = CpuSet.unionOf(local.stream().flatMap(rank -> rank.cpus().stream()).toList());
      for (Rank rank : local) {
        String cores = rank.cpus().map(cpus -> "CPUs " + cpus).orElse("no CPUs");
        String devices = DeviceNumbers.gpus(rank.gpus()) + " and " + cores;
        ranks.add(
            ObservedRank.builder(ObservedRank.Origin.PLAN, host, node)
                .rank(Optional.of(rank.rank()))
                .localRank(Optional.of(rank.localRank()))
                .gpus(node.isPresent() ? rank.gpus() : List.of())
                .cpus(rank.cpus().filter(cpus -> !cpus.isEmpty()))
                .cpuset(Optional.of(all).filter(cpus -> !cpus.isEmpty()))
                .quote("the plan gives rank " + rank.rank() + " " + devices)
                .build());
      }
    }
    return List.copyOf(ranks);
  }

  private SlurmState slurmState() {
    Scontrol scontrol = inputs.scontrol;
    List<Job> jobs =
        scontrol.allocations.stream()
            .filter(job -> inputs.includesJob(job.job()))
            .map(job -> new Job(job.job(), job.gpus().size(), job.gpuPerTask(), job.line()))
            .toList();
    long withGpus =
        scontrol.allocations.stream()
            .filter(job -> !job.gpus().isEmpty())
            .map(Scontrol.JobResources::job)
            .distinct()
            .count();
    // An unnamed node can stand for the hosts only if they all have one layout.
    boolean assume =
        scontrol.nodes.values().stream().map(Scontrol.Node::layout).distinct().count() == 1
            && scontrol.nodes.keySet().stream().noneMatch(hardware::knows);
    List<SlurmState.Node> nodes = new ArrayList<>();
    for (Scontrol.Node node : scontrol.nodes.values()) {
      Optional<Topology> real = assume ? hardware.node() : hardware.named(node.name());
      nodes.add(
          new SlurmState.Node(node.name(), node.layout(), real, node.outOfService(), node.line()));
    }
    return new SlurmState(scontrol.jobs, withGpus, jobs, List.copyOf(nodes));
  }

  private void skipUnknownHosts(
      NcclLog log,
      List<MatchedHost> logHosts,
      List<ObservedRank> ranks,
      List<ConfiguredNode> nodes) {
    Function<Optional<String>, Optional<Topology>> given = hardware.among(log.hostNames());
    List<String> unknown = new ArrayList<>();
    for (MatchedHost host : logHosts) {
      Optional<String> name = host.logged().name();
      if (given.apply(name).isEmpty()) {
        name.ifPresent(unknown::add);
      } else if (host.node().isEmpty()) {
        String reason = "the log shows GPUs that the node which was given lacks";
        skipped.put(reason, Subject.host(name.orElse("(unnamed)")));
      }
    }
    ranks.stream()
        .filter(rank -> rank.origin() == ObservedRank.Origin.PLAN && rank.node().isEmpty())
        .flatMap(rank -> rank.host().stream())
        .filter(host -> !hardware.knows(host))
        .forEach(unknown::add);
    nodes.stream()
        .filter(node -> node.hasGpus() && node.hardware().isEmpty())
        .forEach(node -> unknown.addAll(node.hosts()));
    unknown.removeAll(inputs.unreadable.keySet());
    skipped.putAll(NO_SOURCE, Subject.hosts(unknown));
  }
}
