package io.topoplan.audit.internal.evidence;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.MultimapBuilder;
import io.topoplan.model.Assumption;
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

  public final Optional<Topology> node;
  public final List<Kind> kinds = new ArrayList<>();
  private final Map<String, Topology> byName = new HashMap<>();

  private final ListMultimap<String, String> namesByShortName =
      MultimapBuilder.hashKeys().arrayListValues().build();

  Hardware(Inputs inputs) {
    this.node = Optional.ofNullable(inputs.node);
    Cluster fleet = inputs.fleet;
    if (fleet != null) {
      fleet.hosts().forEach(host -> add(host, fleet.topology(host)));
      HostKind.group(fleet).forEach((kind, hosts) -> kinds.add(new Kind(hosts, kind.node())));
    }
    node.ifPresent(given -> kinds.add(new Kind(List.of(), given)));
    node.ifPresent(given -> given.hostName().ifPresent(name -> add(name, given)));
  }

  private void add(String name, Topology topology) {
    if (byName.put(name, topology) == null) {
      namesByShortName.put(HostNames.shortName(name), name);
    }
  }

  /**
   * Returns the name under which a host was given. n1.rack1 and n1.rack2 differ, and n1 is neither.
   */
  private Optional<String> nameOf(String host) {
    List<String> names = namesByShortName.get(HostNames.shortName(host));
    return byName.containsKey(host)
        ? Optional.of(host)
        : names.size() == 1 ? Optional.of(names.get(0)) : Optional.empty();
  }

  public boolean knows(String host) {
    return nameOf(host).isPresent();
  }

  /** Returns the UUIDs of a host's GPUs: its own, or else those of the one node that was given. */
  public Map<GpuId, String> uuids(String host) {
    return nameOf(host).map(byName::get).or(() -> node).map(GpuUuids::of).orElse(Map.of());
  }

  /**
   * Returns each host's node: its own if any of these hosts is known by name, and else the one
   * given.
   */
  public Function<String, Optional<Topology>> among(Collection<String> hosts) {
    return hosts.stream().anyMatch(this::knows)
        ? host -> nameOf(host).map(byName::get)
        : host -> node;
  }

  public List<Kind> withGpus() {
    return kinds.stream().filter(kind -> !kind.node().gpus().isEmpty()).toList();
  }

  /** Returns whether the sources tell which GPUs NVLink joins, even if that is none. */
  public static boolean showsLinks(Topology node) {
    return node.assumptionsAbout(Assumption.Fact.FABRIC).isEmpty();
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
