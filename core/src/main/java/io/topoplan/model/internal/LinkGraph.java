package io.topoplan.model.internal;

import io.topoplan.model.Link;
import io.topoplan.model.Vertex;
import java.util.List;
import org.jgrapht.Graph;
import org.jgrapht.graph.AbstractBaseGraph;
import org.jgrapht.graph.AsUnmodifiableGraph;
import org.jgrapht.graph.DefaultGraphSpecificsStrategy;
import org.jgrapht.graph.DefaultGraphType;

/** Makes the JGraphT graph of a node's links. */
public final class LinkGraph {
  private LinkGraph() {}

  /**
   * Returns a read-only graph with these vertices and the ends of these links, each weighted by its
   * cost.
   */
  public static Graph<Vertex, Link> of(Iterable<? extends Vertex> vertices, List<Link> links) {
    Graph<Vertex, Link> graph = new Multigraph();
    vertices.forEach(graph::addVertex);
    for (Link link : links) {
      graph.addVertex(link.a());
      graph.addVertex(link.b());
      graph.addEdge(link.a(), link.b(), link);
      graph.setEdgeWeight(link, link.cost());
    }
    return new AsUnmodifiableGraph<>(graph);
  }

  /**
   * A multigraph, since on POWER a GPU has both NVLink and PCIe to its NUMA node. JGraphT's own
   * also indexes every pair, which takes too much memory where a thousand nodes are all linked.
   */
  private static final class Multigraph extends AbstractBaseGraph<Vertex, Link> {
    private static final long serialVersionUID = 1;

    Multigraph() {
      super(
          null,
          null,
          DefaultGraphType.multigraph().asWeighted(),
          new DefaultGraphSpecificsStrategy<>());
    }
  }
}
