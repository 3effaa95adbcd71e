package io.topoplan.render.svg;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import io.topoplan.model.GpuId;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.PathClass;
import io.topoplan.model.Vertex;
import io.topoplan.render.svg.Svg.Box;
import io.topoplan.render.svg.Svg.Font;
import io.topoplan.render.svg.Svg.Pen;
import io.topoplan.render.svg.Svg.Point;
import io.topoplan.render.text.Labels;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Draws the GPU fabric under the row of GPUs: arcs between GPUs, and a bar for a switch. */
final class FabricDrawing {
  private final Svg svg;
  private final Map<GpuId, Box> gpus;
  private final Map<Vertex, Box> nodes;
  private final List<Link> links;
  private final int widest;
  private final BottleneckMarks bottleneck;

  FabricDrawing(
      Svg svg,
      Map<GpuId, Box> gpus,
      Map<Vertex, Box> nodes,
      List<Link> all,
      BottleneckMarks bottleneck) {
    this.bottleneck = bottleneck;
    this.svg = svg;
    this.gpus = gpus;
    this.nodes = nodes;
    this.links =
        all.stream().filter(link -> link.kind().isFabric() && link.a() instanceof GpuId).toList();
    this.widest = links.stream().mapToInt(Link::count).max().orElse(0);
  }

  void draw() {
    List<Link> direct = links.stream().filter(link -> link.b() instanceof GpuId).toList();
    direct.stream().sorted(comparingInt(Link::count)).forEach(link -> drawArc(link, direct));
    links.stream().filter(link -> nodes.containsKey(link.b())).forEach(this::drawToCpu);
    drawSwitch();
    drawLegend();
  }

  private Box gpu(Vertex id) {
    return requireNonNull(gpus.get((GpuId) id));
  }

  private Pen pen(Link link) {
    return bottleneck.links().contains(link)
        ? new Pen(Palette.BOTTLENECK, Palette.strokeWidth(link.count()))
        : plainPen(link);
  }

  private Pen plainPen(Link link) {
    String colour = link.count() == widest ? Palette.FABRIC : Palette.THIN_FABRIC;
    return new Pen(colour, Palette.strokeWidth(link.count()));
  }

  private void drawArc(Link link, List<Link> direct) {
    double from = anchor(link.a(), link.b(), direct);
    double to = anchor(link.b(), link.a(), direct);
    double y = gpu(link.a()).bottom();
    double depth = Math.min(220, 18 + Math.abs(to - from) * 0.3);
    svg.curve(
        pen(link),
        new Point(from, y),
        new Point(from, y + depth),
        new Point(to, y + depth),
        new Point(to, y));
    svg.reach(y + 0.75 * depth + 4);
  }

  /**
   * Returns where a link leaves a GPU's lower edge. Near peers are outermost, so arcs do not cross.
   */
  private double anchor(Vertex own, Vertex peer, List<Link> direct) {
    Box box = gpu(own);
    List<Vertex> peers =
        direct.stream()
            .filter(link -> link.a().equals(own) || link.b().equals(own))
            .map(link -> link.a().equals(own) ? link.b() : link.a())
            .sorted(
                Comparator.<Vertex, Boolean>comparing(other -> gpu(other).x() > box.x())
                    .thenComparingDouble(other -> -gpu(other).x()))
            .toList();
    return box.x() + box.width() * (peers.indexOf(peer) + 1) / (peers.size() + 1);
  }

  private void drawToCpu(Link link) {
    Box gpu = gpu(link.a());
    double x = gpu.right() - 10;
    double top = requireNonNull(nodes.get(link.b())).bottom();
    svg.line(pen(link), new Point(x, gpu.y()), new Point(x, top));
  }

  private void drawSwitch() {
    List<Link> toSwitch =
        links.stream()
            .filter(link -> link.b() instanceof Junction && !nodes.containsKey(link.b()))
            .toList();
    if (toSwitch.isEmpty()) {
      return;
    }
    double top = svg.bottom() + 26;
    for (Link link : toSwitch) {
      Box gpu = gpu(link.a());
      svg.line(pen(link), new Point(gpu.centre(), gpu.bottom()), new Point(gpu.centre(), top));
    }
    double left = toSwitch.stream().mapToDouble(link -> gpu(link.a()).x()).min().orElseThrow();
    double right = toSwitch.stream().mapToDouble(link -> gpu(link.a()).right()).max().orElseThrow();
    Box bar = new Box(left, top, right - left, 22);
    svg.box(bar, Palette.path(PathClass.NVLINK, false), toSwitch.get(0).inferred(), "");
    svg.centred(bar.centre(), top + 15, "NVSwitch", Font.NAME);
  }

  private void drawLegend() {
    Map<String, Link> samples = new LinkedHashMap<>();
    links.stream()
        .sorted(comparingInt(link -> -link.count()))
        .forEach(link -> samples.putIfAbsent(Labels.fabric(link), link));
    double x = 8;
    double y = svg.bottom() + 16;
    for (Link link : samples.values()) {
      String rate = Labels.decimal(link.gigabytesPerSecond()) + " GB/s";
      String text =
          Labels.fabric(link)
              + ", "
              + rate
              + (link.bandwidthAssumed()
                  ? " assumed"
                  : link.bandwidthMeasured() ? " measured" : "");
      svg.line(plainPen(link), new Point(x, y), new Point(x + 26, y));
      svg.text(x + 32, y + 3.5, text, Font.PLAIN);
      x += 50 + Font.PLAIN.width(text);
    }
  }
}
