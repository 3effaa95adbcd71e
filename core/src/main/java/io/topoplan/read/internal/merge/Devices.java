package io.topoplan.read.internal.merge;

import static java.util.Comparator.comparing;

import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.PciRoute;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The node's GPUs and NICs once they are joined and numbered. */
final class Devices {
  final List<JoinedDevice> gpus;
  final List<JoinedDevice> nics;
  final List<JoinedDevice> all;

  private final IdentityHashMap<DeviceFacts, JoinedDevice> byView = new IdentityHashMap<>();

  /** The sources that show a PCI tree, best first. */
  final List<Facts> trees;

  Devices(List<Facts> sources, List<JoinedDevice> gpus, List<JoinedDevice> nics) {
    this.gpus = gpus;
    this.nics = nics;
    this.all = Stream.concat(gpus.stream(), nics.stream()).toList();
    all.forEach(device -> device.views.forEach(view -> byView.put(view, device)));
    // A VM flattens the tree, which is why cloud vendors ship the real one as NCCL XML.
    this.trees =
        sources.stream()
            .filter(facts -> routes(facts).findAny().isPresent())
            .sorted(comparing(facts -> routes(facts).allMatch(route -> route.switches().isEmpty())))
            .toList();
  }

  private static Stream<PciRoute> routes(Facts facts) {
    return Stream.concat(facts.gpus.stream(), facts.nics.stream())
        .map(device -> device.route)
        .filter(Objects::nonNull);
  }

  /** Returns the device that a source's view was joined to, or null if there is none. */
  @Nullable JoinedDevice of(@Nullable DeviceFacts view) {
    return byView.get(view);
  }
}
