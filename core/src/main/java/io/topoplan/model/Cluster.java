package io.topoplan.model;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import com.google.common.collect.MapMaker;
import com.google.common.collect.Sets;
import io.topoplan.input.UsageException;
import io.topoplan.internal.HostNames;
import io.topoplan.model.internal.GpuUuids;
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
 * <p>Hosts that differ only in name, UUIDs and a little memory are of one kind, and share one
 * {@link Topology}, which has no name and no UUIDs. So a cluster is small however many it has.
 */
public final class Cluster {
  private final Map<String, Topology> kindByHost;
  private final Map<String, Map<GpuId, String>> uuidsByHost;
  private final List<String> hosts;
  private final List<Topology> kinds;
  private final Network network;

  private Cluster(Builder builder, Network network) {
    this.kindByHost = ImmutableMap.copyOf(builder.kindByHost);
    this.uuidsByHost = ImmutableMap.copyOf(builder.uuidsByHost);
    this.hosts = List.copyOf(kindByHost.keySet());
    this.kinds = List.copyOf(builder.kindByLikeness.values());
    this.network = network;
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
   * Returns a host's kind, which is one of {@link #kinds}.
   *
   * @throws IllegalArgumentException if there is no such host
   */
  public Topology topology(String host) {
    Topology kind = kindByHost.get(host);
    if (kind == null) {
      throw new UsageException("the cluster has no host " + host);
    }
    return kind;
  }

  /** Returns the UUIDs of a host's GPUs, if it was added with a topology that bears its name. */
  public Map<GpuId, String> gpuUuids(String host) {
    return uuidsByHost.getOrDefault(host, Map.of());
  }

  /** Returns each kind of host once. */
  public List<Topology> kinds() {
    return kinds;
  }

  /** Returns the network, which may have other hosts too. */
  public Network network() {
    return network;
  }

  /** Builds a {@link Cluster}. */
  public static final class Builder {
    private static final int MOST_HOSTS_NAMED = 5;

    private final Map<String, Topology> kindByHost = new LinkedHashMap<>();
    private final Map<String, Map<GpuId, String>> uuidsByHost = new HashMap<>();
    private final Map<Topology, Topology> kindByLikeness = new LinkedHashMap<>();
    private final Map<Topology, Topology> kindByIdentity = new MapMaker().weakKeys().makeMap();
    private @Nullable Network network;

    private Builder() {}

    /** Adds a host, whose name must be new. */
    public Builder add(String host, Topology topology) {
      checkUsage(!kindByHost.containsKey(host), "the host %s is named twice", host);
      kindByHost.put(host, kindByIdentity.computeIfAbsent(topology, this::kindOf));
      if (topology.hostName().filter(name -> HostNames.isSame(name, host)).isPresent()) {
        uuidsByHost.put(host, GpuUuids.of(topology));
      }
      return this;
    }

    /** Adds hosts that are all alike. */
    public Builder addAll(Collection<String> hosts, Topology topology) {
      hosts.forEach(host -> add(host, topology));
      return this;
    }

    /** Sets the network. Without one, the hosts share one switch. */
    public Builder network(Network network) {
      this.network = network;
      return this;
    }

    private Topology kindOf(Topology node) {
      Topology nameless =
          node.toBuilder()
              .hostName(null)
              .gpus(node.gpus().stream().map(gpu -> gpu.toBuilder().uuid(null).build()).toList())
              .build();
      // Memory sizes vary by a few pages.
      Topology likeness =
          nameless.toBuilder()
              .memoryBytes(node.memoryBytes().map(bytes -> bytes >> 30).orElse(null))
              .numaNodes(
                  node.numaNodes().stream()
                      .map(
                          numa ->
                              new NumaNode(
                                  numa.id(),
                                  numa.cpus(),
                                  numa.memoryBytes().map(bytes -> Math.min(bytes, 1)),
                                  numa.distances()))
                      .toList())
              .assumptions(List.of())
              .diagnostics(
                  node.diagnostics().stream().filter(each -> each.kind().isFault()).toList())
              .build();
      return kindByLikeness.computeIfAbsent(likeness, unused -> nameless);
    }

    /**
     * Returns the cluster.
     *
     * @throws IllegalArgumentException if it has no host, or the network lacks one
     */
    public Cluster build() {
      checkUsage(!kindByHost.isEmpty(), "a cluster needs at least one host");
      if (network == null) {
        return new Cluster(this, Network.oneSwitch(List.copyOf(kindByHost.keySet())));
      }
      Set<String> missing = Sets.difference(kindByHost.keySet(), new HashSet<>(network.hosts()));
      checkUsage(
          missing.isEmpty(),
          "no switch or block has %s%s",
          String.join(", ", Iterables.limit(missing, MOST_HOSTS_NAMED)),
          missing.size() > MOST_HOSTS_NAMED
              ? " and " + (missing.size() - MOST_HOSTS_NAMED) + " more hosts"
              : "");
      return new Cluster(this, network);
    }
  }
}
