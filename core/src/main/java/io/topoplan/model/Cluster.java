package io.topoplan.model;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import com.google.common.collect.Sets;
import io.topoplan.input.UsageException;
import io.topoplan.model.internal.GpuUuids;
import io.topoplan.model.internal.HostKind;
import io.topoplan.model.internal.HostNames;
import io.topoplan.model.internal.network.HostJoin;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Hosts of any kinds under one network. Immutable.
 *
 * <p>Identical hosts share nearly all of their {@link Topology} objects, so a cluster stays small.
 */
public final class Cluster {
  private final Map<String, Topology> byHost;
  private final List<String> hosts;
  private final Network network;

  /** The network as it was given; null if one switch stands in for it. */
  private final @Nullable Network given;

  private Cluster(Map<String, Topology> byHost, Network network, @Nullable Network given) {
    this.byHost = ImmutableMap.copyOf(byHost);
    this.hosts = List.copyOf(byHost.keySet());
    this.network = network;
    this.given = given == null || given.equals(Network.oneSwitch(hosts)) ? null : given;
  }

  /** Starts a cluster with no hosts. */
  public static Builder builder() {
    return new Builder();
  }

  /** Returns the names of the hosts, in the order in which they were added. */
  public List<String> hosts() {
    return hosts;
  }

  /**
   * Returns a host's topology, with its name and its GPUs' UUIDs.
   *
   * @throws IllegalArgumentException if there is no such host
   */
  public Topology topology(String host) {
    Topology node = byHost.get(host);
    if (node == null) {
      throw new UsageException("the cluster has no host " + host);
    }
    return node;
  }

  /** Returns the network, which may have other hosts too. */
  public Network network() {
    return network;
  }

  /**
   * Returns a builder that starts from this cluster. A new host needs a network that has it, unless
   * all share one switch.
   */
  public Builder toBuilder() {
    Builder builder = builder();
    builder.network = given;
    builder.byHost.putAll(byHost);
    for (Topology node : byHost.values()) {
      builder.kinds.computeIfAbsent(HostKind.of(node), kind -> kind);
      builder.uuids.addAll(GpuUuids.of(node).values());
    }
    return builder;
  }

  /** Builds a {@link Cluster}. */
  public static final class Builder {
    private static final int MAX_HOSTS_NAMED = 5;

    private final Map<String, Topology> byHost = new LinkedHashMap<>();
    private final Map<HostKind, HostKind> kinds = new HashMap<>();
    private final Multiset<String> uuids = HashMultiset.create();

    /** The hosts whose topologies have no name, and so may have been read on any host. */
    private final List<String> nameless = new ArrayList<>();

    private @Nullable Network network;

    private Builder() {}

    /** Adds a host, whose name must be new. UUIDs are kept unless they are another host's. */
    public Builder add(String host, Topology topology) {
      addAll(List.of(host), topology);
      if (topology.hostName().isEmpty()
          && !(GpuUuids.of(topology).isEmpty() && topology.portGuids().isEmpty())) {
        byHost.put(
            host,
            requireNonNull(byHost.get(host))
                .copyFor(host, topology, topology.gpus(), topology.portGuids()));
        nameless.add(host);
      }
      uuids.addAll(GpuUuids.of(topology).values());
      return this;
    }

    /**
     * Adds identical hosts. Only the one that the topology was read on, by its name, keeps the
     * UUIDs.
     */
    public Builder addAll(Collection<String> hosts, Topology topology) {
      Topology shared = kinds.computeIfAbsent(HostKind.of(topology), kind -> kind).node();
      List<Gpu> anonymous = HostKind.anonymousGpus(topology);
      for (String host : hosts) {
        boolean wasRead =
            topology.hostName().filter(name -> HostNames.isSame(name, host)).isPresent();
        checkUsage(
            byHost.putIfAbsent(
                    host,
                    shared.copyFor(
                        host,
                        topology,
                        wasRead ? topology.gpus() : anonymous,
                        wasRead ? topology.portGuids() : Map.of()))
                == null,
            "the host %s is named twice",
            host);
      }
      return this;
    }

    /** Removes a host, which may then be added again with other hardware. */
    public Builder remove(String host) {
      Topology node = byHost.remove(host);
      if (node == null) {
        throw new UsageException("the cluster has no host " + host);
      }
      nameless.remove(host);
      GpuUuids.of(node).values().forEach(uuids::remove);
      return this;
    }

    /** Sets the network. Without one, the hosts share one switch. */
    public Builder network(Network network) {
      this.network = network;
      return this;
    }

    /**
     * Returns the cluster. A fabric's ports are joined to the hosts by GUID, or else by
     * description. Hosts that report one NVLink clique become a block, unless the network has
     * blocks.
     *
     * @throws IllegalArgumentException if it has no host, or the network lacks one
     */
    public Cluster build() {
      checkUsage(!byHost.isEmpty(), "a cluster needs at least one host");
      for (String host : nameless) {
        Topology node = requireNonNull(byHost.get(host));
        if (GpuUuids.of(node).values().stream().anyMatch(uuid -> uuids.count(uuid) > 1)) {
          byHost.put(host, node.copyFor(host, node, HostKind.anonymousGpus(node), Map.of()));
        }
      }
      Network joined =
          HostJoin.of(
              network == null ? Network.oneSwitch(List.copyOf(byHost.keySet())) : network,
              byHost.keySet(),
              byHost);
      Set<String> missing = Sets.difference(byHost.keySet(), new HashSet<>(joined.hosts()));
      checkUsage(
          missing.isEmpty(),
          "no switch or block has %s%s",
          String.join(", ", Iterables.limit(missing, MAX_HOSTS_NAMED)),
          missing.size() > MAX_HOSTS_NAMED
              ? " and " + (missing.size() - MAX_HOSTS_NAMED) + " more hosts"
              : "");
      return new Cluster(byHost, joined, network);
    }
  }
}
