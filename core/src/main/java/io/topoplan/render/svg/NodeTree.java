package io.topoplan.render.svg;

import static java.util.Comparator.comparing;

import io.topoplan.model.CpuSet;
import io.topoplan.model.Device;
import io.topoplan.model.Junction;
import io.topoplan.model.Nic;
import io.topoplan.model.NumaId;
import io.topoplan.model.NumaNode;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import io.topoplan.model.internal.Routes;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Lays out the graph's PCIe trees for drawing, one under each NUMA node. */
final class NodeTree {
  /** A NUMA node, numbered or not, with its tree. */
  record Root(Vertex vertex, CpuSet cpus, Optional<Long> memoryBytes, Branch tree) {}

  private static final int MAX_DEPTH = 12;

  private final Topology topology;
  private final Routes routes;
  private final Map<Vertex, Branch> branches = new HashMap<>();
  private final Map<Vertex, Root> roots = new LinkedHashMap<>();

  private NodeTree(Topology topology) {
    this.topology = topology;
    this.routes = Routes.of(topology);
  }

  /** Returns the NUMA nodes that have CPUs or devices. Virtual functions are left out. */
  static List<Root> of(Topology topology) {
    NodeTree tree = new NodeTree(topology);
    for (NumaNode node : topology.numaNodes()) {
      if (!node.lacksCpus()) {
        tree.root(node.id(), node.cpus());
      }
    }
    topology.gpus().forEach(tree::attach);
    topology.nics().stream().filter(nic -> !nic.virtualFunction()).forEach(tree::attach);
    if (tree.roots.isEmpty()) {
      tree.root(
          new Junction(Junction.Kind.UNNUMBERED_NUMA, 0, /* inferred= */ false),
          Optional.of(topology.cpus().online()));
    }
    tree.roots.values().forEach(root -> tree.groupOtherNics(root.tree()));
    return List.copyOf(tree.roots.values());
  }

  private Root root(Vertex vertex, Optional<CpuSet> cpus) {
    Optional<Long> memory =
        topology.numaNodes().stream()
            .filter(node -> node.id().equals(vertex))
            .findFirst()
            .flatMap(NumaNode::memoryBytes);
    String label = vertex instanceof NumaId ? "NUMA " + vertex.index() : "NUMA ?";
    Branch tree = new Branch(label, !(vertex instanceof NumaId));
    return roots.computeIfAbsent(
        vertex, unused -> new Root(vertex, cpus.orElse(CpuSet.empty()), memory, tree));
  }

  private void attach(Device device) {
    List<Vertex> way = routes.above(device.id());
    Branch branch = root(way.get(0), device.cpus()).tree();
    for (Vertex junction : way.subList(1, Math.min(way.size(), MAX_DEPTH))) {
      // An inferred switch above one device only makes its paths PXB, which the outer switch shows.
      if (Junction.isInferred(junction) && topology.graph().degreeOf(junction) == 2) {
        branch.label = "PCIe switches";
        continue;
      }
      Branch above = branch;
      branch = branches.computeIfAbsent(junction, unused -> addBranch(above, junction));
    }
    branch.add(device);
  }

  private static Branch addBranch(Branch above, Vertex junction) {
    String label = Junction.is(Junction.Kind.HOST_BRIDGE, junction) ? "host bridge" : "PCIe switch";
    Branch branch = new Branch(label, Junction.isInferred(junction));
    branch.junction = junction;
    above.branches.add(branch);
    return branch;
  }

  /** Gathers the NICs that are near no GPU into one box. */
  private void groupOtherNics(Branch root) {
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
}
