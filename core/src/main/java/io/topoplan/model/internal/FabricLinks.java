package io.topoplan.model.internal;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.topoplan.model.DeviceId;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Gives a node's graph its NVLinks, or those of another vendor's interconnect. */
public final class FabricLinks {
  /** The most NVLinks that any GPU up to Blackwell has. */
  private static final int MAX_NVLINKS = 18;

  private FabricLinks() {}

  /**
   * Returns whether a GPU's NV# cells must meet at a switch. Equal cells do not prove one, as four
   * GPUs at NV6 show; more links in a row than a GPU has do.
   */
  public static boolean needSwitch(int sumOfCells, int largestCell) {
    return sumOfCells > Math.max(MAX_NVLINKS, largestCell);
  }

  /** Returns the links that the node was given or, if it has only paths, those that they imply. */
  static List<Link> of(Topology node) {
    List<Link> given = node.links().stream().filter(link -> link.kind().isFabric()).toList();
    if (!given.isEmpty()) {
      return given;
    }
    List<DevicePath> paths =
        node.paths().stream().filter(path -> path.pathClass().isFabric()).toList();
    Map<DeviceId, DevicePath> widest = new TreeMap<>();
    Multiset<DeviceId> sums = HashMultiset.create();
    for (DevicePath path : paths) {
      for (DeviceId end :
          path.pathClass() == PathClass.NVLINK
              ? List.of(path.a(), path.b())
              : List.<DeviceId>of()) {
        widest.merge(end, path, (one, other) -> other.links() > one.links() ? other : one);
        sums.add(end, path.links());
      }
    }
    if (widest.entrySet().stream()
        .noneMatch(gpu -> needSwitch(sums.count(gpu.getKey()), gpu.getValue().links()))) {
      return paths.stream().map(path -> link(path.a(), path.b(), path)).toList();
    }
    Junction hub = new Junction(Junction.Kind.FABRIC_SWITCH, 0, /* inferred= */ true);
    return widest.entrySet().stream().map(gpu -> link(gpu.getKey(), hub, gpu.getValue())).toList();
  }

  private static Link link(Vertex a, Vertex b, DevicePath path) {
    Link.Kind kind = Link.Kind.valueOf(path.pathClass().name());
    return Link.of(
        a,
        b,
        kind,
        path.links(),
        LinkRates.ofFabric(path),
        path.bandwidthAssumed() || path.gigabytesPerSecond().isEmpty());
  }
}
