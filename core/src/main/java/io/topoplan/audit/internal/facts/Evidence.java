package io.topoplan.audit.internal.facts;

import com.google.common.collect.ImmutableSetMultimap;
import io.topoplan.json.internal.Observations;
import io.topoplan.model.Topology;
import io.topoplan.plan.Plan;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Everything that a rule may look at.
 *
 * @param baseline the node when it was known to be healthy
 * @param logHosts the hosts of {@code log}, matched to the hardware
 * @param filteredByPid whether only some processes were audited, so that ranks may be missing
 * @param isHealthCheck whether only the node is audited, which is then meant to have GPUs
 * @param ranks from the best source that has any: running processes, else a log, else a plan
 * @param skipped the jobs and hosts that could not be checked in full, by reason
 */
public record Evidence(
    Hardware hardware,
    Optional<Topology> baseline,
    Optional<Observations> observations,
    Optional<PciListing> pci,
    NcclLog log,
    List<MatchedHost> logHosts,
    SlurmSite site,
    SlurmState slurm,
    Networks networks,
    List<Plan> plans,
    boolean filteredByPid,
    boolean isHealthCheck,
    List<ObservedRank> ranks,
    List<Allocation> allocations,
    ImmutableSetMultimap<String, Subject> skipped) {
  public List<ObservedRank> ranks(ObservedRank.Origin origin) {
    return ranks.stream().filter(rank -> rank.origin() == origin).toList();
  }

  /** Returns each value that a variable has in the log or in a running rank. */
  public Stream<Setting> settings(String name) {
    return Stream.concat(
        log.settings().stream().filter(setting -> setting.name().equals(name)),
        ranks.stream().flatMap(rank -> rank.setting(name).stream()));
  }

  /** Returns whether a variable is set to 1 anywhere in the job. */
  public boolean isOn(String name) {
    return settings(name).anyMatch(setting -> setting.value().equals("1"));
  }

  /** Returns whether the job's variables were seen, so that a missing one is known to be unset. */
  public boolean showsEnvironment() {
    return log.showsSetUp() || ranks.stream().anyMatch(rank -> !rank.environment().isEmpty());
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
