package io.topoplan.audit.internal.facts;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ImmutableListMultimap;
import com.google.common.collect.ListMultimap;
import io.topoplan.model.Cluster;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.GpuUuids;
import io.topoplan.model.internal.HostKind;
import io.topoplan.model.internal.HostNames;
import io.topoplan.plan.Plan;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** The nodes that were given, and the lookup from a host name to one of them. */
public final class Hardware {
  /** Identical hosts of a fleet, or the single node, for which {@code hosts} is empty. */
  public record Kind(List<String> hosts, Topology node) {
    public List<Subject> subjects() {
      return Subject.hosts(hosts);
    }
  }

  private final Optional<Topology> node;
  private final List<Kind> kinds;
  private final ImmutableListMultimap<String, String> unreadable;
  private final Map<String, Topology> byName = new LinkedHashMap<>();
  private final ListMultimap<String, String> namesByShortName = ArrayListMultimap.create();

  public Hardware(
      Optional<Topology> node, Optional<Cluster> fleet, ListMultimap<String, String> unreadable) {
    this.unreadable = ImmutableListMultimap.copyOf(unreadable);
    List<Kind> all = new ArrayList<>();
    if (fleet.isPresent()) {
      fleet.get().hosts().forEach(host -> add(host, fleet.get().topology(host)));
      HostKind.group(fleet.get())
          .forEach((kind, hosts) -> all.add(new Kind(List.copyOf(hosts), kind.node())));
    }
    node.ifPresent(given -> all.add(new Kind(List.of(), given)));
    node.ifPresent(given -> given.hostName().ifPresent(name -> add(name, given)));
    this.node = node;
    this.kinds = List.copyOf(all);
  }

  /** Returns the node that was given on its own, outside any fleet. */
  public Optional<Topology> node() {
    return node;
  }

  /** Returns the hosts of the fleet that could not be read, each with the cause. */
  public ImmutableListMultimap<String, String> unreadable() {
    return unreadable;
  }

  public List<Kind> kinds() {
    return kinds;
  }

  private void add(String name, Topology topology) {
    if (byName.put(name, topology) == null) {
      namesByShortName.put(HostNames.shortName(name), name);
    }
  }

  /**
   * Returns the node with a host's name, or the only one with its short name. So n1 matches
   * n1.rack1, unless there is an n1.rack2 too.
   */
  public Optional<Topology> named(String host) {
    List<String> names = namesByShortName.get(HostNames.shortName(host));
    return Optional.ofNullable(
        byName.get(byName.containsKey(host) || names.size() != 1 ? host : names.get(0)));
  }

  public Map<String, Topology> named() {
    return Collections.unmodifiableMap(byName);
  }

  public boolean knows(String host) {
    return named(host).isPresent();
  }

  /** Returns the UUIDs of a host's GPUs: its own, or else those of the one node that was given. */
  public Map<GpuId, String> uuids(Optional<String> host) {
    return host.flatMap(this::named).or(() -> node).map(GpuUuids::of).orElse(Map.of());
  }

  /** Returns a lookup for these hosts: by name if any is known, else the single node for all. */
  public Function<Optional<String>, Optional<Topology>> among(Collection<String> hosts) {
    return hosts.stream().anyMatch(this::knows) ? host -> host.flatMap(this::named) : host -> node;
  }

  public Function<Optional<String>, Optional<Topology>> among(Plan plan) {
    return among(plan.ranks().stream().flatMap(rank -> rank.node().stream()).toList());
  }

  public List<Kind> withGpus() {
    return kinds.stream().filter(kind -> !kind.node().gpus().isEmpty()).toList();
  }

  /** Returns whether the sources show every GPU that the machine has. */
  public static boolean showsAllGpus(Topology node) {
    Set<Diagnostic.Kind> partial = Set.of(Diagnostic.Kind.PARTIAL_VIEW, Diagnostic.Kind.CONFINED);
    return node.diagnostics().stream().map(Diagnostic::kind).noneMatch(partial::contains);
  }

  /** Returns the node's GPUs that have one of these PCI addresses. */
  public static List<GpuId> gpusAt(Topology node, Collection<PciAddress> addresses) {
    return node.gpus().stream()
        .filter(gpu -> gpu.pci().filter(addresses::contains).isPresent())
        .map(Gpu::id)
        .toList();
  }

  /** Describes a path for the evidence of a finding. */
  public static String quote(DevicePath path) {
    return path.a() + " to " + path.b() + " is " + path.label();
  }
}
