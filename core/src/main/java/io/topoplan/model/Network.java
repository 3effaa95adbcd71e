package io.topoplan.model;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSetMultimap;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Sets;
import io.topoplan.model.internal.network.NetworkLayout;
import io.topoplan.model.internal.network.SwitchLevels;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jgrapht.Graph;
import org.jgrapht.graph.SimpleDirectedGraph;
import org.jspecify.annotations.Nullable;

/**
 * The switches and blocks above a cluster's hosts, and the links between them. Immutable.
 *
 * <p>A host has a port on each switch that lists it, and a switch may be below several others, as
 * in a fat tree. No job spans two hosts that no switch joins. A network that was read from the
 * fabric itself also has its {@link Cabling}.
 */
public final class Network {
  /** The most levels of switches that a network may have. */
  public static final int MAX_LEVELS = 16;

  /** A vertex of the {@linkplain #graph graph}. */
  public sealed interface Element {}

  /**
   * A switch or a block.
   *
   * @param block whether its hosts form one NVLink domain, such as an NVL72 rack
   */
  public record Switch(String name, boolean block) implements Element {
    // Written out, as in GpuId: linking a record's own would add to the start-up of every command.
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Switch that && name.equals(that.name) && block == that.block;
    }

    @Override
    public int hashCode() {
      return name.hashCode();
    }
  }

  /** A host's port on a switch or block. */
  public record HostPort(String host, Switch attachedTo) implements Element {}

  /**
   * The link from a port or switch up to a switch.
   *
   * @param gigabitsPerSecond that of all its cables together, if they are known
   */
  public record Uplink(Element from, Switch to, OptionalDouble gigabitsPerSecond) {}

  private final ImmutableList<Switch> switches;
  private final ImmutableList<String> hosts;
  private final ImmutableListMultimap<Switch, String> hostsOn;
  private final ImmutableListMultimap<Switch, Switch> switchesBelow;

  private final Optional<Cabling> cabling;
  private final Supplier<List<LeafGroup>> groups =
      Suppliers.memoize(() -> new NetworkLayout(this).groups());

  private Network(
      Collection<Switch> switches,
      ImmutableListMultimap<Switch, String> hostsOn,
      ImmutableListMultimap<Switch, Switch> switchesBelow,
      Optional<Cabling> cabling) {
    this.switches = ImmutableList.copyOf(switches);
    this.hosts = ImmutableSet.copyOf(hostsOn.values()).asList();
    this.hostsOn = hostsOn;
    this.switchesBelow = switchesBelow;
    this.cabling = cabling;
  }

  /** Returns the network that some cables make. A port that names no host is not in it. */
  public static Network of(Cabling cabling) {
    SwitchLevels levels = new SwitchLevels(cabling);
    List<Switch> switches =
        ImmutableList.sortedCopyOf(comparingInt(levels::level), cabling.switches().keySet());
    ImmutableSetMultimap.Builder<Switch, String> hostsOn = ImmutableSetMultimap.builder();
    for (Cabling.HostCable cable : cabling.hostCables()) {
      cable.adapter().host().ifPresent(host -> hostsOn.put(cable.end().device(), host));
    }
    ImmutableSetMultimap.Builder<Switch, Switch> below = ImmutableSetMultimap.builder();
    switches.forEach(
        device ->
            levels.uplinks(device).forEach(cable -> below.put(cable.other().device(), device)));
    return new Network(
        switches,
        ImmutableListMultimap.copyOf(hostsOn.build()),
        ImmutableListMultimap.copyOf(below.build()),
        Optional.of(cabling));
  }

  /** Returns the same with more blocks, each with its hosts. One that it has already stays. */
  public Network withBlocks(Map<Switch, List<String>> blocks) {
    Set<Switch> added = Sets.difference(blocks.keySet(), Set.copyOf(switches));
    checkUsage(added.stream().allMatch(Switch::block), "only blocks can be added to a network");
    ImmutableListMultimap.Builder<Switch, String> all = ImmutableListMultimap.builder();
    added.forEach(block -> all.putAll(block, requireNonNull(blocks.get(block))));
    return added.isEmpty()
        ? this
        : new Network(
            ImmutableList.copyOf(Iterables.concat(added, switches)),
            all.putAll(hostsOn).build(),
            switchesBelow,
            cabling);
  }

  /** Returns the same without its blocks, and without the switches that join only those. */
  public Network withoutBlocks() {
    Set<Switch> kept = new LinkedHashSet<>();
    for (Switch device : switches) {
      List<Switch> below = switchesBelow(device);
      if (!device.block()
          && (below.isEmpty()
              || !hostsOn(device).isEmpty()
              || below.stream().anyMatch(kept::contains))) {
        kept.add(device);
      }
    }
    return new Network(
        kept,
        ImmutableListMultimap.copyOf(Multimaps.filterKeys(hostsOn, kept::contains)),
        ImmutableListMultimap.copyOf(Multimaps.filterValues(switchesBelow, kept::contains)),
        cabling);
  }

  /** Starts a network with no switches. */
  public static Builder builder() {
    return new Builder();
  }

  /** Returns a network of one switch. */
  public static Network oneSwitch(List<String> hosts) {
    return builder().add(new Switch("switch", false), hosts, List.of()).build();
  }

  /** Returns the switches and blocks, each after those below it. */
  public List<Switch> switches() {
    return switches;
  }

  /** Returns all hosts, each once, in the order of their first switches. */
  public List<String> hosts() {
    return hosts;
  }

  /** Returns the hosts that have a port on a switch. */
  public List<String> hostsOn(Switch parent) {
    return hostsOn.get(parent);
  }

  /** Returns the switches and blocks that are directly below a switch. */
  public List<Switch> switchesBelow(Switch parent) {
    return switchesBelow.get(parent);
  }

  /** Returns the blocks, each with its hosts. */
  public Map<Switch, List<String>> blocks() {
    return Maps.toMap(Iterables.filter(switches, Switch::block), this::hostsOn);
  }

  /** Returns the cables, if the network was read from the fabric itself. */
  public Optional<Cabling> cabling() {
    return cabling;
  }

  /**
   * Returns the hosts that share their leaves, with those leaves. A missing or misplaced cable does
   * not split a group. Leaves that serve storage, and hosts that are only on those, are in none.
   */
  public List<LeafGroup> groups() {
    return groups.get();
  }

  /** Returns a copy of the network as a JGraphT graph, whose edges point up. */
  public Graph<Element, Uplink> graph() {
    Graph<Element, Uplink> graph = new SimpleDirectedGraph<>(null, null, false);
    Map<List<Element>, Double> rates = cabling.map(Network::rates).orElse(Map.of());
    for (Switch parent : switches) {
      graph.addVertex(parent);
      Stream.<Element>concat(
              hostsOn(parent).stream().map(host -> new HostPort(host, parent)),
              switchesBelow(parent).stream())
          .forEach(
              child -> {
                graph.addVertex(child);
                Double rate = rates.get(List.of(child, parent));
                graph.addEdge(
                    child,
                    parent,
                    new Uplink(
                        child,
                        parent,
                        rate == null ? OptionalDouble.empty() : OptionalDouble.of(rate)));
              });
    }
    return graph;
  }

  private static Map<List<Element>, Double> rates(Cabling cabling) {
    Map<List<Element>, Double> rates = new HashMap<>();
    BiConsumer<List<Element>, Optional<Cabling.Rate>> add =
        (ends, rate) ->
            rate.ifPresent(known -> rates.merge(ends, known.gigabitsPerSecond(), Double::sum));
    for (Cabling.HostCable cable : cabling.hostCables()) {
      Switch leaf = cable.end().device();
      cable
          .adapter()
          .host()
          .ifPresent(host -> add.accept(List.of(new HostPort(host, leaf), leaf), cable.rate()));
    }
    for (Cabling.SwitchCable cable : cabling.switchCables()) {
      add.accept(List.of(cable.one().device(), cable.other().device()), cable.rate());
      add.accept(List.of(cable.other().device(), cable.one().device()), cable.rate());
    }
    return rates;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Network that
        && switches.equals(that.switches)
        && hostsOn.equals(that.hostsOn)
        && switchesBelow.equals(that.switchesBelow)
        && cabling.equals(that.cabling);
  }

  @Override
  public int hashCode() {
    return switches.hashCode();
  }

  @Override
  public String toString() {
    return "Network{hosts=" + hostsOn + ", switches=" + switchesBelow + "}";
  }

  /** Builds a {@link Network} from the bottom up. */
  public static final class Builder {
    private static final int MAX_HOSTS = 100_000;

    /** Bounds the work on a network in which every switch reaches every host. */
    private static final long MAX_ROUTES = 20_000_000;

    /** A switch's level, and a bound on the number of hosts below it. */
    private record Size(int level, long hosts) {}

    private final Map<Switch, Size> added = new LinkedHashMap<>();
    private final Set<String> hosts = new LinkedHashSet<>();
    private final ImmutableListMultimap.Builder<Switch, String> hostsOn =
        ImmutableListMultimap.builder();
    private final ImmutableListMultimap.Builder<Switch, Switch> switchesBelow =
        ImmutableListMultimap.builder();
    private long routes;

    private Builder() {}

    /**
     * Adds a switch or block, with its hosts and the switches directly below it.
     *
     * @throws IllegalArgumentException if it is not new, one below it was not added first, or the
     *     network becomes too large
     */
    public Builder add(Switch parent, List<String> hosts, List<Switch> below) {
      checkUsage(!added.containsKey(parent), "%s is in the network twice", parent.name());
      checkUsage(
          !parent.block() || below.isEmpty(), "the block %s can hold only hosts", parent.name());
      checkUsage(
          added.keySet().containsAll(below), "add the switches below %s first", parent.name());
      this.hosts.addAll(hosts);
      List<Size> sizes = below.stream().map(added::get).toList();
      int level = parent.block() ? 0 : 1 + sizes.stream().mapToInt(Size::level).max().orElse(0);
      checkUsage(level <= MAX_LEVELS, "a network may have at most %s levels", MAX_LEVELS);
      long reached =
          Math.min(this.hosts.size(), hosts.size() + sizes.stream().mapToLong(Size::hosts).sum());
      routes += reached + this.hosts.size() / Long.SIZE;
      checkUsage(
          this.hosts.size() <= MAX_HOSTS && routes <= MAX_ROUTES,
          "the network is too large; it may have %s hosts, with %s switches above each",
          MAX_HOSTS,
          MAX_ROUTES / MAX_HOSTS);
      added.put(parent, new Size(level, reached));
      hostsOn.putAll(parent, ImmutableSet.copyOf(hosts));
      switchesBelow.putAll(parent, ImmutableSet.copyOf(below));
      return this;
    }

    /** Returns the network. */
    public Network build() {
      return new Network(added.keySet(), hostsOn.build(), switchesBelow.build(), Optional.empty());
    }
  }
}
