package io.topoplan.audit.internal.evidence;

import static java.util.stream.Collectors.groupingBy;

import io.topoplan.audit.internal.nccl.NcclLog;
import io.topoplan.input.InputException;
import io.topoplan.json.internal.Observations;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The inputs of an audit, joined into what the rules ask about. */
public final class Evidence {
  public final Inputs inputs;
  public final NcclLog log;
  public final Optional<Observations> observations;
  public final Hardware hardware;
  public final LogGpus logGpus;
  public final SlurmSite site;

  /** The ranks of the best evidence there is: running processes, else a log, else a plan. */
  public final List<SeenRank> ranks;

  public final List<Grant> grants;
  public final Skipped skipped = new Skipped();

  public Evidence(Inputs inputs) throws InputException {
    this.inputs = inputs;
    this.log = inputs.log;
    this.observations = Optional.ofNullable(inputs.observations);
    if (log.isEmpty() && !log.silent.isEmpty()) {
      throw new InputException(
          log.silent.get(0), 1, "has no line of NCCL's; run the job with NCCL_DEBUG=INFO");
    }
    this.hardware = new Hardware(inputs);
    this.logGpus = new LogGpus(log, hardware);
    this.site = new SlurmSite(inputs, hardware);
    List<SeenRank> seen =
        inputs.observations == null
            ? List.of()
            : new RunningRanks(inputs, inputs.observations).find();
    seen = seen.isEmpty() ? logGpus.ranks() : seen;
    this.ranks =
        seen.isEmpty() && inputs.plan != null ? SeenRank.ofPlan(inputs.plan, hardware) : seen;
    this.grants =
        Stream.concat(new SlurmGrants(this).all().stream(), new RankGrants(this).all().stream())
            .toList();
    noteHostsWithoutSource();
  }

  /** With no node at all, the rules that need one are not checked, and no host is singled out. */
  private void noteHostsWithoutSource() {
    if (hardware.kinds.isEmpty()) {
      return;
    }
    logGpus
        .unlikeTheirNode()
        .forEach(
            host -> skipped.host(host, "the log shows GPUs that the node which was given lacks"));
    Stream.of(
            log.hosts.values().stream()
                .filter(host -> logGpus.node(host).isEmpty())
                .map(host -> host.name)
                .filter(host -> !logGpus.unlikeTheirNode().contains(host)),
            ranks.stream()
                .filter(
                    rank ->
                        rank.origin == SeenRank.Origin.PLAN
                            && rank.node.isEmpty()
                            && !hardware.knows(rank.host))
                .map(rank -> rank.host),
            site.nodes.stream()
                .filter(node -> node.hasGpus() && node.hardware.isEmpty())
                .flatMap(node -> node.hosts.stream()))
        .flatMap(hosts -> hosts)
        .filter(host -> !host.isEmpty())
        .forEach(skipped::hostWithoutSource);
  }

  /** Returns the ranks of each job on each machine. */
  public Collection<List<SeenRank>> localJobs() {
    return ranks.stream()
        .collect(
            groupingBy(
                rank -> List.of(rank.machine, rank.job), LinkedHashMap::new, Collectors.toList()))
        .values();
  }

  /** A value that some of the job has for a variable. */
  public record Setting(String name, String value, String quote) {}

  public Stream<Setting> settings(String name) {
    return Stream.concat(
        log.settings.entrySet().stream()
            .filter(entry -> entry.getKey().name().equals(name))
            .map(entry -> new Setting(name, entry.getKey().value(), entry.getValue())),
        ranks.stream().flatMap(rank -> rank.setting(name).stream()));
  }

  public boolean showsEnvironment() {
    return !log.isEmpty() || ranks.stream().anyMatch(rank -> !rank.environment.isEmpty());
  }

  /** Returns the settings that turn off one of NCCL's fast transports. */
  public Stream<Setting> disabledTransports() {
    return Stream.concat(
        Stream.of("NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE", "NCCL_IB_DISABLE")
            .flatMap(this::settings)
            .filter(setting -> setting.value().equals("1")),
        settings("NCCL_P2P_LEVEL").filter(setting -> setting.value().matches("(?i)LOC|0")));
  }
}
