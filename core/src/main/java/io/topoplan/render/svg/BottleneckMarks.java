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

  /** Joins NUMA nodes by a bracket above them, since the picture has no line for that link. */
  void drawBetweenNumaNodes(Svg svg, Map<Vertex, Box> nodes) {
    for (Link link : links) {
      Box a = nodes.get(link.a());
      Box b = nodes.get(link.b());
      if (a != null && b != null) {
        double above = a.y() - 9;
        svg.line(
            PEN,
            new Point(a.centre(), a.y()),
            new Point(a.centre(), above),
            new Point(b.centre(), above),
            new Point(b.centre(), b.y()));
      }
    }
  }
}
