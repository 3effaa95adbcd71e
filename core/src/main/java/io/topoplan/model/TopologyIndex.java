package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.base.Suppliers;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.topoplan.model.internal.LinkGraph;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jgrapht.Graph;
import org.jspecify.annotations.Nullable;

/** Finds a topology's devices and paths by id, and holds its graph. */
final class TopologyIndex {
  final Supplier<Graph<Vertex, Link>> graph;

  /** Each device's place among the GPUs and then the NICs. */
  private final Map<DeviceId, Integer> positions = new HashMap<>();

  private final @Nullable DevicePath[][] paths;

  TopologyIndex(Topology topology) {
    devices(topology).forEach(device -> positions.put(device.id(), positions.size()));
    paths = new DevicePath[positions.size()][positions.size()];
    for (DevicePath path : topology.paths()) {
      int a = position(path.a());
      int b = position(path.b());
      checkArgument(paths[a][b] == null, "the path %s-%s is given twice", path.a(), path.b());
      paths[a][b] = path;
      paths[b][a] = path;
    }
    graph = Suppliers.memoize(() -> LinkGraph.of(vertices(topology), topology.links()));
  }

  private static Iterable<Device> devices(Topology topology) {
    return Iterables.concat(topology.gpus(), topology.nics());
  }

  private static Iterable<Vertex> vertices(Topology topology) {
    return Iterables.concat(
        Iterables.transform(devices(topology), Device::id),
        Lists.transform(topology.numaNodes(), NumaNode::id));
  }

  DevicePath path(DeviceId one, DeviceId other) {
    DevicePath path = paths[position(one)][position(other)];
    return path != null ? path : DevicePath.builder(one, other, PathClass.UNKNOWN).build();
  }

  int position(DeviceId id) {
    Integer position = positions.get(id);
    if (position == null) {
      throw new IllegalArgumentException("the node has no " + id);
    }
    return position;
  }

  /**
   * Checks that no id is given twice, and that paths, links and devices name only what the node
   * has.
   */
  static void checkReferences(Topology topology) {
    Set<Vertex> known = new HashSet<>();
    vertices(topology)
        .forEach(vertex -> checkArgument(known.add(vertex), "%s is given twice", vertex));
    Consumer<Vertex> check =
        vertex ->
            checkArgument(
                vertex instanceof Junction || known.contains(vertex), "the node has no %s", vertex);
    devices(topology).forEach(device -> device.numaNode().ifPresent(check));
    topology.links().forEach(link -> List.of(link.a(), link.b()).forEach(check));
    topology.paths().forEach(path -> List.of(path.a(), path.b()).forEach(check));
  }
}
