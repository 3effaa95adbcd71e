package io.topoplan.model;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import com.google.auto.value.AutoValue;
import com.google.common.collect.ImmutableSortedMap;
import io.topoplan.model.internal.GraphBuilder;
import io.topoplan.model.internal.Locality;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jgrapht.Graph;
import org.jspecify.annotations.Nullable;

/**
 * One node: its CPUs, NUMA nodes, GPUs and NICs, the links between them, and the path between each
 * two devices. Immutable, and safe to share between threads and between identical nodes.
 *
 * <p>Links are physical, and form the {@linkplain #graph graph}. A {@linkplain #path path} sums up
 * the route between two devices. Where a source gives only paths, as a matrix does, building the
 * topology infers the PCIe switches and host bridges that they imply.
 */
@AutoValue
public abstract class Topology {
  /** Set when it is built, and shared by the copies for identical hosts. */
  private volatile @Nullable TopologyIndex index;

  Topology() {}

  /** Starts an empty node. Most topologies come from {@code io.topoplan.read} instead. */
  public static Builder builder() {
    return new AutoValue_Topology.Builder()
        .cpus(CpuLayout.builder().build())
        .numaNodes(List.of())
        .gpus(List.of())
        .nics(List.of())
        .portGuids(Map.of())
        .links(List.of())
        .paths(List.of())
        .assumptions(List.of())
        .diagnostics(List.of());
  }

  /** Returns the name of the host that was read. */
  public abstract Optional<String> hostName();

  /** Returns the CPUs, cores, caches and packages. */
  public abstract CpuLayout cpus();

  /** Returns the memory that the kernel manages, on all NUMA nodes. */
  public abstract Optional<Long> memoryBytes();

  /** Returns the NUMA nodes whose numbers are known, in order. A matrix names only some. */
  public abstract List<NumaNode> numaNodes();

  /** Returns the GPUs in index order. Indexes may have gaps, as Ascend's do. */
  public abstract List<Gpu> gpus();

  /** Returns the ids of all the GPUs, in index order. */
  public final List<GpuId> gpuIds() {
    return gpus().stream().map(Gpu::id).toList();
  }

  /** Returns the NICs in index order. */
  public abstract List<Nic> nics();

  /** Returns the name of the NIC that each InfiniBand port is on, by the port's GUID. */
  public abstract Map<Long, String> portGuids();

  /** Returns the edges of the graph. */
  public abstract List<Link> links();

  /** Returns the paths that are known, each pair once, in the order of their ends. */
  public abstract List<DevicePath> paths();

  /** Returns each fact that was not read, with the command that would settle it. */
  public abstract List<Assumption> assumptions();

  /** Returns what was noticed while reading. */
  public abstract List<Diagnostic> diagnostics();

  /**
   * Returns the GPU with this id.
   *
   * @throws IllegalArgumentException if the node has none
   */
  public final Gpu gpu(GpuId id) {
    return gpus().get(index().position(id));
  }

  /**
   * Returns the NIC with this id.
   *
   * @throws IllegalArgumentException if the node has none
   */
  public final Nic nic(NicId id) {
    return nics().get(index().position(id) - gpus().size());
  }

  /**
   * Returns the path between two devices, given in either order. Its class is {@link
   * PathClass#UNKNOWN} where no source tells.
   *
   * @throws IllegalArgumentException if the node lacks either, or they are the same
   */
  public final DevicePath path(DeviceId one, DeviceId other) {
    return index().path(one, other);
  }

  private TopologyIndex index() {
    return requireNonNull(index);
  }

  /**
   * Returns the NICs that a job should use: none that is known to be down or to manage NVSwitches,
   * RDMA devices rather than plain Ethernet, and physical functions rather than virtual ones.
   */
  public final List<Nic> jobNics() {
    List<Nic> up = nics().stream().filter(nic -> !nic.down() && !nic.managesSwitches()).toList();
    return preferring(preferring(up, Nic::rdma), nic -> !nic.virtualFunction());
  }

  /**
   * Returns the GPUs that are free on an idle node: the {@linkplain Gpu#usable usable} ones of the
   * vendor that has most, and whole ones rather than those in MIG mode. A request may name others.
   */
  public final List<GpuId> jobGpus() {
    Vendor vendor = Locality.jobVendor(this);
    return preferring(
            gpus().stream().filter(gpu -> gpu.usable() && gpu.vendor() == vendor).toList(),
            gpu -> !gpu.migEnabled().orElse(false))
        .stream()
        .map(Gpu::id)
        .toList();
  }

  private static <T> List<T> preferring(List<T> devices, Predicate<T> better) {
    return devices.stream().anyMatch(better) ? devices.stream().filter(better).toList() : devices;
  }

  /**
   * Returns this node with only the named NICs, so that plans use no others.
   *
   * @throws IllegalArgumentException if the node's NICs have names, and none has one of these
   */
  public final Topology withOnlyNics(Collection<String> names) {
    List<String> known = nics().stream().flatMap(nic -> nic.name().stream()).toList();
    for (String name : names) {
      checkUsage(
          known.isEmpty() || known.contains(name),
          "the node has no NIC %s; it has %s",
          name,
          String.join(", ", known));
    }
    Predicate<Vertex> kept =
        vertex ->
            !(vertex instanceof NicId id) || nic(id).name().filter(names::contains).isPresent();
    return toBuilder()
        .nics(nics().stream().filter(nic -> kept.test(nic.id())).toList())
        .paths(paths().stream().filter(path -> kept.test(path.a()) && kept.test(path.b())).toList())
        .links(links().stream().filter(link -> kept.test(link.a()) && kept.test(link.b())).toList())
        .build();
  }

  /** Returns this node under another name. Unlike a builder, it does not infer the graph again. */
  public final Topology withHostName(String name) {
    return copyFor(name, this, gpus(), portGuids());
  }

  /** Returns the assumptions about the given facts. */
  public final List<Assumption> assumptionsAbout(Assumption.Fact... facts) {
    List<Assumption.Fact> wanted = List.of(facts);
    return assumptions().stream().filter(each -> wanted.contains(each.fact())).toList();
  }

  /**
   * Returns a read-only, undirected JGraphT view of the node. An edge's weight is its {@link
   * Link#cost}, so a shortest path is the route that moves data soonest.
   */
  public final Graph<Vertex, Link> graph() {
    return index().graph.get();
  }

  /** Returns a builder that starts from this node. */
  public abstract Builder toBuilder();

  /** Returns a host's own topology, sharing all that it has in common with this identical one. */
  final Topology copyFor(String host, Topology own, List<Gpu> gpus, Map<Long, String> portGuids) {
    Topology copy =
        own.toBuilder()
            .hostName(host)
            .gpus(gpus)
            .portGuids(portGuids)
            .cpus(cpus())
            .nics(nics())
            .paths(paths())
            .links(links())
            .autoBuild();
    copy.index = index;
    return copy;
  }

  /** Builds a {@link Topology}. Paths are taken as given, and links are completed from them. */
  @AutoValue.Builder
  public abstract static class Builder {
    Builder() {}

    /** Sets {@link Topology#hostName}; null for unknown. */
    public abstract Builder hostName(@Nullable String name);

    /** Sets {@link Topology#cpus}. */
    public abstract Builder cpus(CpuLayout cpus);

    /** Sets {@link Topology#memoryBytes}; null for unknown. */
    public abstract Builder memoryBytes(@Nullable Long bytes);

    /** Sets {@link Topology#numaNodes}, in any order. */
    public abstract Builder numaNodes(List<NumaNode> nodes);

    /** Sets {@link Topology#gpus}, in any order. */
    public abstract Builder gpus(List<Gpu> gpus);

    /** Sets {@link Topology#nics}, in any order. */
    public abstract Builder nics(List<Nic> nics);

    /** Sets {@link Topology#portGuids}. */
    public abstract Builder portGuids(Map<Long, String> nicsByGuid);

    /** Sets {@link Topology#links}. */
    public abstract Builder links(List<Link> links);

    /** Sets {@link Topology#paths}, in any order. */
    public abstract Builder paths(List<DevicePath> paths);

    /** Sets {@link Topology#assumptions}. */
    public abstract Builder assumptions(List<Assumption> assumptions);

    /** Sets {@link Topology#diagnostics}. */
    public abstract Builder diagnostics(List<Diagnostic> diagnostics);

    abstract Topology autoBuild();

    /**
     * Returns the node.
     *
     * @throws IllegalArgumentException if an id or a pair is given twice, or a path, link or device
     *     names something that the node lacks
     */
    public final Topology build() {
      Topology given = autoBuild();
      Topology sorted =
          numaNodes(sorted(given.numaNodes(), comparing(NumaNode::id)))
              .gpus(sorted(given.gpus(), comparing(Gpu::id)))
              .nics(sorted(given.nics(), comparing(Nic::id)))
              .paths(sorted(given.paths(), comparing(DevicePath::a).thenComparing(DevicePath::b)))
              .portGuids(ImmutableSortedMap.copyOf(given.portGuids()))
              .assumptions(List.copyOf(given.assumptions()))
              .autoBuild();
      TopologyIndex.checkReferences(sorted);
      GraphBuilder graph = new GraphBuilder(sorted);
      List<Link> links = graph.build();
      Stream<Diagnostic> others =
          given.diagnostics().stream()
              .filter(each -> each.kind() != Diagnostic.Kind.UNEXPLAINED_PATHS);
      Topology topology =
          sorted.toBuilder()
              .links(links)
              .diagnostics(Stream.concat(others, graph.unexplainedPath(links).stream()).toList())
              .autoBuild();
      topology.index = new TopologyIndex(topology);
      return topology;
    }

    private static <T> List<T> sorted(List<T> items, Comparator<T> order) {
      return items.stream().sorted(order).toList();
    }
  }
}
