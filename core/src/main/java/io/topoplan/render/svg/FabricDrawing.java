package io.topoplan.render.svg;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import io.topoplan.model.GpuId;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.PathClass;
import io.topoplan.model.Vertex;
import io.topoplan.render.text.Labels;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Draws NVLink and its like under the row of GPUs: arcs between GPUs, and a bar for a switch. */
final class FabricDrawing {
  private final Svg svg;
  private final Map<GpuId, Svg.Box> gpus;
  private final Map<Vertex, Svg.Box> nodes;

  FabricDrawing(Svg svg, Map<GpuId, Svg.Box> gpus, Map<Vertex, Svg.Box> nodes) {
    this.svg = svg;
    this.gpus = gpus;
    this.nodes = nodes;
  }

  void draw(List<Link> all) {
    List<Link> links =
        all.stream().filter(link -> link.kind().isFabric() && link.a() instanceof GpuId).toList();
    int widest = links.stream().mapToInt(Link::count).max().orElse(0);
    List<Link> direct = links.stream().filter(link -> link.b() instanceof GpuId).toList();
    direct.stream()
        .sorted(comparingInt(Link::count))
        .forEach(link -> drawArc(link, direct, widest));
    links.stream()
        .filter(link -> nodes.containsKey(link.b()))
        .forEach(link -> drawToCpu(link, widest));
    drawSwitch(
        links.stream()
            .filter(link -> link.b() instanceof Junction && !nodes.containsKey(link.b()))
            .toList(),
        widest);
    drawLegend(links, widest);
  }

  private Svg.Box gpu(Vertex id) {
    return requireNonNull(gpus.get((GpuId) id));
  }

  private static String colour(Link link, int widest) {
    return link.count() == widest ? Palette.FABRIC : Palette.THIN_FABRIC;
  }

  private void drawArc(Link link, List<Link> direct, int widest) {
    double from = socket(link.a(), link.b(), direct);
    double to = socket(link.b(), link.a(), direct);
    double y = gpu(link.a()).bottom();
    double depth = Math.min(220, 18 + Math.abs(to - from) * 0.3);
    svg.curve(
        colour(link, widest),
        Palette.strokeWidth(link.count()),
        from,
        y,
        from,
        y + depth,
        to,
        y + depth,
        to,
        y);
    svg.reach(y + 0.75 * depth + 4);
  }

  /**
   * Spreads a GPU's links along its lower edge, nearest peers outermost, so that they do not cross.
   */
  private double socket(Vertex own, Vertex peer, List<Link> direct) {
    Svg.Box box = gpu(own);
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

  private void drawToCpu(Link link, int widest) {
    Svg.Box gpu = gpu(link.a());
    double x = gpu.right() - 10;
    svg.line(
        colour(link, widest),
        Palette.strokeWidth(link.count()),
        x,
        gpu.y(),
        x,
        requireNonNull(nodes.get(link.b())).bottom());
  }

  private void drawSwitch(List<Link> links, int widest) {
    if (links.isEmpty()) {
      return;
    }
    double top = svg.bottom() + 26;
    for (Link link : links) {
      Svg.Box gpu = gpu(link.a());
      svg.line(
          colour(link, widest),
          Palette.strokeWidth(link.count()),
          gpu.centre(),
          gpu.bottom(),
          gpu.centre(),
          top);
    }
    double left = links.stream().mapToDouble(link -> gpu(link.a()).x()).min().orElseThrow();
    double right = links.stream().mapToDouble(link -> gpu(link.a()).right()).max().orElseThrow();
    Svg.Box bar = new Svg.Box(left, top, right - left, 22);
    svg.box(bar, Palette.path(PathClass.NVLINK, false), false, "");
    svg.centred(bar.centre(), top + 15, "NVSwitch", Svg.Font.NAME);
  }

  private void drawLegend(List<Link> links, int widest) {
    Map<String, Link> samples = new LinkedHashMap<>();
    links.stream()
        .sorted(comparingInt(link -> -link.count()))
        .forEach(link -> samples.putIfAbsent(Labels.fabric(link), link));
    double x = 8;
    double y = svg.bottom() + 16;
    for (Link link : samples.values()) {
      String text =
          Labels.fabric(link)
              + ", "
              + Labels.decimal(link.gigabytesPerSecond())
              + " GB/s"
              + (link.bandwidthAssumed() ? " assumed" : "");
      svg.line(colour(link, widest), Palette.strokeWidth(link.count()), x, y, x + 26, y);
      svg.text(x + 32, y + 3.5, text, Svg.Font.PLAIN);
      x += 50 + Svg.Font.PLAIN.width(text);
    }
  }
}
