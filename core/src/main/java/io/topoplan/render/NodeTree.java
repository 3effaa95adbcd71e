package io.topoplan.render;

import static java.util.Comparator.comparing;

import io.topoplan.model.CpuSet;
import io.topoplan.model.Device;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.Nic;
import io.topoplan.model.NumaId;
import io.topoplan.model.NumaNode;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Arranges a node's devices as one tree under each NUMA node, for drawing. */
final class NodeTree {
  /** A NUMA node, numbered or not, with its tree. */
  record Root(Vertex vertex, CpuSet cpus, Optional<Long> memoryBytes, Branch tree) {}

  private static final int MOST_DEPTH = 12;

  private final Topology topology;
  private final Map<Vertex, Vertex> parents = new HashMap<>();
  private final Map<Vertex, Branch> branches = new HashMap<>();
  private final Map<Vertex, Root> roots = new LinkedHashMap<>();

  private NodeTree(Topology topology) {
    this.topology = topology;
    topology.links().stream()
        .filter(link -> link.kind() == Link.Kind.PCIE || link.kind() == Link.Kind.HOST)
        .forEach(link -> parents.put(link.a(), link.b()));
  }

  /** Returns the NUMA nodes that have CPUs or devices. Virtual functions are left out. */
  static List<Root> of(Topology topology) {
    NodeTree tree = new NodeTree(topology);
    for (NumaNode node : topology.numaNodes()) {
      if (!node.lacksCpus()) {
        tree.root(node.id(), node.cpus());
      }
    }
    topology.gpus().forEach(tree::hang);
    topology.nics().stream().filter(nic -> !nic.virtualFunction()).forEach(tree::hang);
    if (tree.roots.isEmpty()) {
      tree.root(
          new Junction(Junction.Kind.UNNUMBERED_NUMA, 0), Optional.of(topology.cpus().online()));
    }
    tree.roots.values().forEach(root -> tree.tidy(root.tree()));
    return List.copyOf(tree.roots.values());
  }

  private Root root(Vertex vertex, Optional<CpuSet> cpus) {
    Optional<Long> memory =
        topology.numaNodes().stream()
            .filter(node -> node.id().equals(vertex))
            .findFirst()
            .flatMap(NumaNode::memoryBytes);
    String label = vertex instanceof NumaId ? "NUMA " + vertex.index() : "NUMA ?";
    return roots.computeIfAbsent(
        vertex,
        unused ->
            new Root(
                vertex,
                cpus.orElse(CpuSet.empty()),
                memory,
                new Branch(label, !(vertex instanceof NumaId))));
  }

  private void hang(Device device) {
    Deque<Junction> way = new ArrayDeque<>();
    Vertex at = parents.get(device.id());
    while (at instanceof Junction junction
        && junction.kind() != Junction.Kind.UNNUMBERED_NUMA
        && way.size() < MOST_DEPTH) {
      way.addFirst(junction);
      at = parents.get(junction);
    }
    Vertex top =
        at != null
            ? at
            : device
                .numaNode()
                .map(Vertex.class::cast)
                .orElse(new Junction(Junction.Kind.UNNUMBERED_NUMA, 0));
    Branch branch = root(top, device.cpus()).tree();
    for (Junction junction : way) {
      Branch above = branch;
      branch = branches.get(junction);
      if (branch == null) {
        branch =
            new Branch(
                junction.kind() == Junction.Kind.HOST_BRIDGE ? "host bridge" : "PCIe switch",
                false);
        branches.put(junction, branch);
        above.branches.add(branch);
      }
    }
    branch.add(device);
  }

  /** Infers what a matrix implies, and gathers the NICs that are near no GPU into one box. */
  private void tidy(Branch root) {
    if (root.branches.isEmpty()) {
      infer(root, PathClass.PHB);
    }
    Branch others = new Branch("other NICs", false);
    others.nics.addAll(root.nics);
    root.nics.clear();
    for (Branch branch : List.copyOf(root.branches)) {
      if (branch.firstGpu() == Integer.MAX_VALUE) {
        branch.all().forEach(each -> others.nics.addAll(each.nics));
        root.branches.remove(branch);
      }
    }
    if (!others.nics.isEmpty()) {
      others.nics.sort(comparing(Nic::id));
      root.branches.add(others);
    }
  }

  /** Moves each group of devices that paths of this class join under a branch of its own. */
  private void infer(Branch branch, PathClass level) {
    List<Device> devices = new ArrayList<>(branch.gpus);
    devices.addAll(branch.nics);
    branch.gpus.clear();
    branch.nics.clear();
    PathClass nearer = level == PathClass.PHB ? PathClass.PXB : PathClass.PIX;
    for (List<Device> group : groups(devices, level)) {
      if (group.size() == 1) {
        branch.add(group.get(0));
        continue;
      }
      Branch below =
          new Branch(
              level == PathClass.PHB
                  ? "host bridge"
                  : level == PathClass.PXB ? "PCIe switches" : "PCIe switch",
              true);
      group.forEach(below::add);
      if (level != PathClass.PIX) {
        infer(below, nearer);
      }
      // A tier that only leads to one nearer group is implied by nothing.
      boolean redundant =
          below.gpus.isEmpty() && below.nics.isEmpty() && below.branches.size() == 1;
      branch.branches.add(redundant ? below.branches.get(0) : below);
    }
  }

  private List<List<Device>> groups(List<Device> devices, PathClass level) {
    List<List<Device>> groups = new ArrayList<>();
    List<Device> left = new ArrayList<>(devices);
    while (!left.isEmpty()) {
      List<Device> group = new ArrayList<>(List.of(left.remove(0)));
      for (int i = 0; i < group.size(); i++) {
        Device member = group.get(i);
        List<Device> joined =
            left.stream()
                .filter(
                    other ->
                        topology
                            .path(member.id(), other.id())
                            .pcieClass()
                            .filter(found -> found.isAtLeast(level))
                            .isPresent())
                .toList();
        group.addAll(joined);
        left.removeAll(joined);
      }
      group.sort(comparing(Device::id));
      groups.add(group);
    }
    return groups;
  }
}
