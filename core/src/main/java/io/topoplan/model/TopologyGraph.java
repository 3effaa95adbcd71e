package io.topoplan.model;

import org.jgrapht.Graph;
import org.jgrapht.graph.AsUnmodifiableGraph;
import org.jgrapht.graph.WeightedMultigraph;

/** Builds the JGraphT view, apart from {@link Topology} so that planning never loads JGraphT. */
final class TopologyGraph {
  private TopologyGraph() {}

  static Graph<Vertex, Link> of(Topology topology) {
    // A multigraph, since on POWER a GPU has both NVLink and PCIe to its NUMA node.
    Graph<Vertex, Link> graph = new WeightedMultigraph<>(null, null);
    topology.gpus().forEach(gpu -> graph.addVertex(gpu.id()));
    topology.nics().forEach(nic -> graph.addVertex(nic.id()));
    topology.numaNodes().forEach(node -> graph.addVertex(node.id()));
    for (Link link : topology.links()) {
      graph.addVertex(link.a());
      graph.addVertex(link.b());
      graph.addEdge(link.a(), link.b(), link);
      graph.setEdgeWeight(link, link.cost());
    }
    return new AsUnmodifiableGraph<>(graph);
  }
}
