package io.topoplan.read.internal.merge;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Maps;
import io.topoplan.model.Assumption;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import io.topoplan.model.NumaNode;
import io.topoplan.model.PathClass;
import io.topoplan.read.internal.facts.DeviceFacts;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Decides each device's NUMA node and near CPUs. */
final class Localities {
  private final CpuLayout layout;
  private final Map<NumaId, CpuSet> nodeCpus = new TreeMap<>();
  private final Notes notes;
  private final boolean nodesComplete;

  Localities(CpuLayout layout, List<NumaNode> nodes, boolean nodesComplete, Notes notes) {
    this.nodesComplete = nodesComplete;
    this.layout = layout;
    this.notes = notes;
    for (NumaNode node : nodes) {
      node.cpus().filter(cpus -> !cpus.isEmpty()).ifPresent(cpus -> nodeCpus.put(node.id(), cpus));
    }
  }

  /** Returns whether the machine is known to have one NUMA node with CPUs. */
  boolean isOneNode() {
    return layout.complete() && nodeCpus.size() == 1 && nodeCpus.containsValue(layout.online());
  }

  /** Returns whether two views could be of the same device. */
  boolean agree(DeviceFacts one, DeviceFacts other) {
    if (one.numaNode != null && other.numaNode != null) {
      return one.numaNode.equals(other.numaNode);
    }
    CpuSet these = widest(one);
    CpuSet those = widest(other);
    return these.isEmpty() || those.isEmpty() || these.intersects(those);
  }

  static String describe(DeviceFacts view) {
    return view.numaNode != null
        ? "on NUMA node " + view.numaNode.index()
        : "near CPUs " + view.cpus;
  }

  /** Returns all CPUs of the NUMA nodes that a view places its device on. */
  private CpuSet widest(DeviceFacts view) {
    if (view.numaNode != null && nodeCpus.containsKey(view.numaNode)) {
      return requireNonNull(nodeCpus.get(view.numaNode));
    }
    CpuSet listed = requireNonNullElse(view.cpus, CpuSet.empty());
    return listed.union(
        CpuSet.unionOf(nodeCpus.values().stream().filter(listed::intersects).toList()));
  }

  void locate(Devices devices, StatedPairs stated) {
    devices.all.forEach(this::locateFromViews);
    List<JoinedDevice> inferred = new ArrayList<>();
    for (JoinedDevice nic : devices.nics) {
      if (nic.numaNode == null
          && !isSpecific(nic.cpus)
          && locateByNearestGpus(nic, devices.gpus, stated)) {
        inferred.add(nic);
      }
    }
    notes.assume(
        inferred,
        Assumption.Fact.NIC_NUMA_NODE,
        "The NUMA node of %s is taken from the nearest GPUs.",
        Notes.CAPTURE);
    noteUnknowns(devices.gpus);
  }

  private void locateFromViews(JoinedDevice device) {
    device.reportDisagreement("NUMA node", view -> view.numaNode, notes);
    NumaId node = device.get(view -> view.numaNode);
    CpuSet complete =
        device.get(view -> view.cpusComplete && isSpecific(view.cpus) ? view.cpus : null);
    CpuSet some = device.get(view -> isSpecific(view.cpus) ? view.cpus : null);
    CpuSet listed = complete != null ? complete : some;
    CpuSet near = isOneNode() ? layout.online() : requireNonNullElse(listed, CpuSet.empty());
    List<NumaId> touched = List.copyOf(Maps.filterValues(nodeCpus, near::intersects).keySet());
    // From a matrix alone, N/A stays unknown even if another row names a node for these CPUs.
    if (node == null && touched.size() == 1 && (complete != null || nodesComplete)) {
      node = touched.get(0);
    }
    device.numaNode = node;
    CpuSet ofNode = node == null ? null : nodeCpus.get(node);
    if (complete != null && (ofNode == null || complete.intersects(ofNode))) {
      setCpus(device, complete.intersection(layout.online()), true);
    } else if (nodesComplete && ofNode != null) {
      setCpus(device, ofNode, true);
    } else if (nodesComplete && !touched.isEmpty()) {
      setCpus(device, CpuSet.unionOf(touched.stream().map(nodeCpus::get).toList()), true);
    } else {
      CpuSet printed = device.get(view -> view.cpus);
      setCpus(device, printed, layout.complete() && layout.online().equals(printed));
    }
  }

  private static void setCpus(JoinedDevice device, @Nullable CpuSet cpus, boolean complete) {
    device.cpus = cpus == null || cpus.isEmpty() ? null : cpus;
    device.cpusComplete = complete && device.cpus != null;
  }

  /**
   * Returns whether a list of CPUs says where a device is. The kernel lists every CPU for a device
   * whose node it does not know.
   */
  private boolean isSpecific(@Nullable CpuSet cpus) {
    return cpus != null
        && cpus.intersects(layout.online())
        && !(layout.complete() && cpus.containsAll(layout.online()));
  }

  /** Gives a NIC the location of its nearest GPUs if they agree, and returns whether it did. */
  private static boolean locateByNearestGpus(
      JoinedDevice nic, List<JoinedDevice> gpus, StatedPairs stated) {
    SortedMap<PathClass, List<JoinedDevice>> byClass = new TreeMap<>();
    for (JoinedDevice gpu : gpus) {
      PathClass pathClass = stated.of(gpu, nic).pcieClass();
      if (pathClass != null && pathClass.isAtLeast(PathClass.NODE)) {
        byClass.computeIfAbsent(pathClass, unused -> new ArrayList<>()).add(gpu);
      }
    }
    List<JoinedDevice> nearest = byClass.values().stream().findFirst().orElse(List.of());
    if (nearest.isEmpty() || !nearest.stream().allMatch(gpu -> samePlace(gpu, nearest.get(0)))) {
      return false;
    }
    nic.numaNode = nearest.get(0).numaNode;
    nic.cpus = nearest.get(0).cpus;
    return nic.numaNode != null || nic.cpus != null;
  }

  private static boolean samePlace(JoinedDevice one, JoinedDevice other) {
    return Objects.equals(one.numaNode, other.numaNode)
        && (one.numaNode != null || Objects.equals(one.cpus, other.cpus));
  }

  private void noteUnknowns(List<JoinedDevice> gpus) {
    boolean showsCpus = gpus.stream().anyMatch(gpu -> gpu.cpus != null);
    String settledBy =
        !showsCpus ? Notes.CAPTURE : nodesComplete ? "nvidia-smi topo -m" : "lscpu -p";
    notes.assume(
        gpus.stream().filter(gpu -> gpu.cpus == null).toList(),
        Assumption.Fact.GPU_CPUS,
        "Which CPUs are near %s is unknown.",
        Notes.CAPTURE);
    notes.assume(
        gpus.stream().filter(gpu -> gpu.cpus != null && !gpu.cpusComplete).toList(),
        Assumption.Fact.GPU_CPUS,
        "More CPUs may be near %s than are listed: a source can cut the list short, with no"
            + " marker.",
        "lscpu -p");
    notes.assume(
        gpus.stream().filter(gpu -> gpu.numaNode == null).toList(),
        Assumption.Fact.GPU_NUMA_NODE,
        "The NUMA node of %s is unknown.",
        settledBy);
  }
}
