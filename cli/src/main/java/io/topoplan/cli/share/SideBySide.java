package io.topoplan.cli.share;

import io.topoplan.cli.option.PlanOutput.Hardware;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.model.Cluster;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.HostNames;
import io.topoplan.plan.ClusterState;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Vacancy;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plans jobs round saved plans and what else is taken, in a scheduler's books that last for one
 * command.
 */
public final class SideBySide {
  private final Hardware hardware;
  private final Cluster cluster;
  private final ClusterState state;

  public SideBySide(Hardware hardware) {
    this.hardware = hardware;
    this.cluster =
        hardware
            .cluster()
            .orElseGet(
                () ->
                    Cluster.builder()
                        .add(hardware.node().hostName().orElse(HostNames.UNNAMED), hardware.node())
                        .build());
    this.state = ClusterState.of(cluster);
  }

  /** Takes what a saved plan holds. */
  public void add(String file, Plan plan) throws InputException {
    Optional<String> host = hardware.node().hostName();
    Stream<String> others = plan.ranks().stream().flatMap(rank -> rank.node().stream()).distinct();
    if (hardware.cluster().isEmpty()
        && (host.isPresent()
            ? others.anyMatch(other -> !HostNames.isSame(other, host.get()))
            : others.count() > 1)) {
      throw new InputException(
          file, "is a plan for other hosts; name them with --nodes or --fleet");
    }
    try {
      state.allocate(file, onLoneHost(plan, cluster.hosts().get(0)));
    } catch (IllegalStateException | UsageException e) {
      throw new InputException(file, String.valueOf(e.getMessage()));
    }
  }

  /** Takes the GPUs that are not among the vacancies. */
  public void keepTo(Map<String, Vacancy> vacancies) {
    for (String host : cluster.hosts()) {
      List<GpuId> free =
          Optional.ofNullable(vacancies.get(host)).map(Vacancy::gpus).orElse(List.of());
      if (free.isEmpty()) {
        state.drain(host);
      }
      cluster.topology(host).gpuIds().stream()
          .filter(gpu -> !free.contains(gpu))
          .forEach(gpu -> state.drain(host, gpu));
    }
  }

  public List<Placement> plan(List<PlanRequest> requests) {
    return state.planTogether(requests).stream()
        .map(
            each ->
                each instanceof Plan plan
                    ? onLoneHost(plan, hardware.node().hostName().orElse(null))
                    : each)
        .toList();
  }

  /** Books name every host, and a node that was read alone may have no name. */
  private Plan onLoneHost(Plan plan, @Nullable String name) {
    return hardware.cluster().isPresent()
        ? plan
        : plan.withRanks(
                plan.ranks().stream().map(rank -> rank.toBuilder().node(name).build()).toList())
            .build();
  }
}
