package io.topoplan.plan.internal.hosts;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import io.topoplan.model.Cluster;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.Vacancy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Turns a list of what is busy in a cluster into what is free. */
public final class BusyGpus {
  private final Cluster cluster;
  private final Set<String> inNetwork;
  private final Set<String> whollyBusy = new HashSet<>();
  private final Map<String, List<GpuId>> free = new HashMap<>();

  /** Starts with every host idle. */
  public BusyGpus(Cluster cluster) {
    this.cluster = cluster;
    this.inNetwork = Set.copyOf(cluster.network().hosts());
    cluster
        .hosts()
        .forEach(host -> free.put(host, new ArrayList<>(cluster.topology(host).gpuIds())));
  }

  /**
   * Marks some GPUs of a host as busy, or else all. A host that only the network has is ignored.
   */
  public void add(String host, Optional<List<GpuId>> gpus) {
    if (free.containsKey(host) || !inNetwork.contains(host)) {
      List<GpuId> all = cluster.topology(host).gpuIds();
      checkUsage(
          all.containsAll(gpus.orElse(all)),
          "%s cannot be busy on %s, which has %s",
          DeviceNumbers.gpus(gpus.orElse(all)),
          host,
          DeviceNumbers.gpus(all));
      gpus.ifPresentOrElse(
          busy -> requireNonNull(free.get(host)).removeAll(busy), () -> whollyBusy.add(host));
    }
  }

  public Map<String, Vacancy> vacancies() {
    return Maps.transformValues(
        Maps.filterKeys(free, host -> !whollyBusy.contains(host)), Vacancy::of);
  }
}
