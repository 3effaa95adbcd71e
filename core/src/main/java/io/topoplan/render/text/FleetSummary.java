package io.topoplan.render.text;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.topoplan.internal.SafeText;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HardwareProfile;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lists a fleet with one line for each group of hosts that have the same hardware, wiring and MIG
 * instances.
 */
public final class FleetSummary {
  private record Kind(HardwareProfile hardware, List<String> paths, String mig) {}

  private record Group(String headline, List<String> hosts) {}

  private final Map<Kind, Group> groups = new LinkedHashMap<>();
  private final List<Group> unreadable = new ArrayList<>();

  /** The first node, to whose memory size others of nearly that size are rounded. */
  private @Nullable Topology typical;

  public void add(String host, Topology node) {
    typical = requireNonNullElse(typical, node);
    Kind kind =
        new Kind(
            HardwareProfile.of(node, typical),
            node.paths().stream().map(DevicePath::label).toList(),
            MigText.clauses(node));
    groups
        .computeIfAbsent(
            kind,
            unused ->
                new Group(
                    Headlines.of(node.toBuilder().hostName(null).build()) + kind.mig(),
                    new ArrayList<>()))
        .hosts()
        .add(host);
  }

  /** Lists a host that could not be read, after the others. */
  public void addUnreadable(String host, String cause) {
    unreadable.add(new Group("unreadable: " + cause, List.of(host)));
  }

  public String write(Function<List<String>, String> hostList) {
    return Stream.concat(groups.values().stream(), unreadable.stream())
        .map(group -> hostList.apply(group.hosts()) + ": " + group.headline())
        .map(line -> SafeText.printable(line) + "\n")
        .collect(joining());
  }
}
