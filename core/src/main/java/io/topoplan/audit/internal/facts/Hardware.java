package io.topoplan.audit.internal.facts;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.MultimapBuilder;
import io.topoplan.model.Cluster;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.GpuUuids;
import io.topoplan.model.internal.HostKind;
import io.topoplan.model.internal.HostNames;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The nodes that were given, and which of them a host in other evidence is. */
public final class Hardware {
  /** Hosts of one kind. A single node has no names here, since there is none to tell it from. */
  public record Kind(List<String> hosts, Topology node) {}

  private final Optional<Topology> node;
  private final List<Kind> kinds;
  private final Map<String, Topology> byName = new HashMap<>();

  private final ListMultimap<String, String> namesByShortName =
      MultimapBuilder.hashKeys().arrayListValues().build();

  public Hardware(Optional<Topology> node, Optional<Cluster> fleet) {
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

  public List<Kind> kinds() {
    return kinds;
  }

  private void add(String name, Topology topology) {
    if (byName.put(name, topology) == null) {
      namesByShortName.put(HostNames.shortName(name), name);
    }
  }

  /**
   * Returns the name under which a host was given. n1.rack1 and n1.rack2 differ, and n1 is neither.
   */
  public Optional<Topology> named(String host) {
    List<String> names = namesByShortName.get(HostNames.shortName(host));
    return Optional.ofNullable(
        byName.get(byName.containsKey(host) || names.size() != 1 ? host : names.get(0)));
  }

  public boolean knows(String host) {
    return named(host).isPresent();
  }

  /** Returns the UUIDs of a host's GPUs: its own, or else those of the one node that was given. */
  public Map<GpuId, String> uuids(Optional<String> host) {
    return host.flatMap(this::named).or(() -> node).map(GpuUuids::of).orElse(Map.of());
  }

  /**
   * Returns each host's node: its own if any of these hosts is known by name, and else the one
   * given.
   */
  public Function<Optional<String>, Optional<Topology>> among(Collection<String> hosts) {
    return hosts.stream().anyMatch(this::knows) ? host -> host.flatMap(this::named) : host -> node;
  }

  public List<Kind> withGpus() {
    return kinds.stream().filter(kind -> !kind.node().gpus().isEmpty()).toList();
  }

  /** Returns whether the sources show every GPU that the machine has. */
  public static boolean showsAllGpus(Topology node) {
    return node.diagnostics().stream()
        .noneMatch(
            each ->
                each.kind() == Diagnostic.Kind.PARTIAL_VIEW
                    || each.kind() == Diagnostic.Kind.CONFINED);
  }

  /** Returns a path as evidence. */
  public static String quote(DevicePath path) {
    return path.a() + " to " + path.b() + " is " + path.label();
  }
}
