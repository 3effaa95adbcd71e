package io.topoplan.render.svg;

import io.topoplan.model.Link;
import io.topoplan.model.Vertex;
import io.topoplan.render.svg.Svg.Box;
import io.topoplan.render.svg.Svg.Pen;
import io.topoplan.render.svg.Svg.Point;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Says which lines of a node's picture belong to a plan's bottleneck, and adds those that it lacks.
 */
record BottleneckMarks(List<Link> links) {
  static final Pen PEN = new Pen(Palette.BOTTLENECK, 2.5);

  /** Returns whether the PCIe link above a device or switch is marked. */
  boolean hasUplinkOf(@Nullable Vertex vertex) {
    return links.stream()
        .anyMatch(link -> link.kind() == Link.Kind.PCIE && link.a().equals(vertex));
  }

  /** Joins NUMA nodes. The line passes behind any that lie between, at a height of its own. */
  void drawBetweenNumaNodes(Svg svg, Map<Vertex, Box> nodes) {
    double drop = 12;
    for (Link link : links) {
      Box a = nodes.get(link.a());
      Box b = nodes.get(link.b());
      if (a != null && b != null) {
        double y = a.y() + Math.min(drop, a.height() - 4);
        svg.line(
            new Pen(Palette.BOTTLENECK, 5), new Point(a.centre(), y), new Point(b.centre(), y));
        drop += 9;
      }
    }
  }
}
