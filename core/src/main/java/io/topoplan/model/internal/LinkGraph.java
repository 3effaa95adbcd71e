package io.topoplan.model.internal;

import io.topoplan.model.Link;
import io.topoplan.model.Vertex;
import java.util.List;
import org.jgrapht.Graph;
import org.jgrapht.graph.AsUnmodifiableGraph;
import org.jgrapht.graph.WeightedMultigraph;

/** Makes the JGraphT graph of a node's links. */
public final class LinkGraph {
  private LinkGraph() {}

  /**
   * Returns a read-only graph with these vertices and the ends of these links, each weighted by its
   * cost.
   */
  public static Graph<Vertex, Link> of(Iterable<? extends Vertex> vertices, List<Link> links) {
    // A multigraph, since on POWER a GPU has both NVLink and PCIe to its NUMA node.
    Graph<Vertex, Link> graph = new WeightedMultigraph<>(null, null);
    vertices.forEach(graph::addVertex);
    for (Link link : links) {
      graph.addVertex(link.a());
      graph.addVertex(link.b());
      graph.addEdge(link.a(), link.b(), link);
      graph.setEdgeWeight(link, link.cost());
    }
    return new AsUnmodifiableGraph<>(graph);
  }
}
