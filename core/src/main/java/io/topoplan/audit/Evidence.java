package io.topoplan.audit;

import static java.util.stream.Collectors.groupingBy;

import io.topoplan.audit.internal.NcclLog;
import io.topoplan.audit.internal.Snapshot;
import io.topoplan.input.InputException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The inputs of an audit, joined into what the rules ask about. */
final class Evidence {
  final Inputs inputs;
  final NcclLog log;
  final Optional<Snapshot> snapshot;
  final Hardware hardware;
  final LogGpus logGpus;
  final SlurmSite site;

  /** The ranks of the best evidence there is: running processes, else a log, else a plan. */
  final List<SeenRank> ranks;

  final List<Grant> grants;

  Evidence(Inputs inputs) throws InputException {
    this.inputs = inputs;
    this.log = inputs.log;
    this.snapshot = Optional.ofNullable(inputs.snapshot);
    if (log.isEmpty() && !log.silent.isEmpty()) {
      throw new InputException(
          log.silent.get(0), 1, "has no line of NCCL's; run the job with NCCL_DEBUG=INFO");
    }
    this.hardware = new Hardware(inputs);
    this.logGpus = new LogGpus(log, hardware);
    this.site = new SlurmSite(inputs, hardware);
    List<SeenRank> seen =
        inputs.snapshot == null ? List.of() : new RunningRanks(inputs, inputs.snapshot).find();
    seen = seen.isEmpty() ? logGpus.ranks() : seen;
    this.ranks =
        seen.isEmpty() && inputs.plan != null ? SeenRank.ofPlan(inputs.plan, hardware) : seen;
    this.grants = new Grants(this).all();
  }

  /** Returns the ranks of each job on each machine. */
  Collection<List<SeenRank>> localJobs() {
    return ranks.stream()
        .collect(
            groupingBy(
                rank -> List.of(rank.machine, rank.job), LinkedHashMap::new, Collectors.toList()))
        .values();
  }

  /** A value that some of the job has for a variable. */
  record Setting(String name, String value, String quote) {}

  Stream<Setting> settings(String name) {
    return Stream.concat(
        log.settings.entrySet().stream()
            .filter(entry -> entry.getKey().name().equals(name))
            .map(entry -> new Setting(name, entry.getKey().value(), entry.getValue())),
        ranks.stream().flatMap(rank -> rank.setting(name).stream()));
  }

  boolean showsEnvironment() {
    return !log.isEmpty() || ranks.stream().anyMatch(rank -> !rank.environment.isEmpty());
  }
}
