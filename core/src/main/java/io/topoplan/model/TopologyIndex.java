package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Finds a topology's devices and paths by id, and checks that the ids make sense. */
final class TopologyIndex {
  private final List<Device> devices = new ArrayList<>();
  private final Map<DeviceId, Integer> positions = new TreeMap<>();
  private final @Nullable DevicePath[][] paths;

  TopologyIndex(Topology topology) {
    devices.addAll(topology.gpus());
    devices.addAll(topology.nics());
    for (Device device : devices) {
      checkArgument(
          positions.put(device.id(), positions.size()) == null, "%s is given twice", device.id());
    }
    paths = new DevicePath[devices.size()][devices.size()];
    for (DevicePath path : topology.paths()) {
      int a = position(path.a());
      int b = position(path.b());
      checkArgument(paths[a][b] == null, "the path %s-%s is given twice", path.a(), path.b());
      paths[a][b] = path;
      paths[b][a] = path;
    }
  }

  Device device(DeviceId id) {
    return devices.get(position(id));
  }

  DevicePath path(DeviceId one, DeviceId other) {
    DevicePath path = paths[position(one)][position(other)];
    return path != null ? path : DevicePath.builder(one, other, PathClass.UNKNOWN).build();
  }

  private int position(DeviceId id) {
    Integer position = positions.get(id);
    if (position == null) {
      throw new IllegalArgumentException("the node has no " + id);
    }
    return position;
  }

  void checkReferences(Topology topology) {
    Set<NumaId> nodes = new TreeSet<>();
    for (NumaNode node : topology.numaNodes()) {
      checkArgument(nodes.add(node.id()), "%s is given twice", node.id());
    }
    List<Vertex> named = new ArrayList<>();
    devices.forEach(device -> device.numaNode().ifPresent(named::add));
    topology.links().forEach(link -> Collections.addAll(named, link.a(), link.b()));
    for (Vertex vertex : named) {
      boolean missing =
          (vertex instanceof DeviceId device && !positions.containsKey(device))
              || (vertex instanceof NumaId node && !nodes.contains(node));
      checkArgument(!missing, "the node has no %s", vertex);
    }
  }
}
