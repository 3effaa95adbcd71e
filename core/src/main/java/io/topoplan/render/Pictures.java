package io.topoplan.render;

import io.topoplan.model.Topology;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import java.util.List;

/** A node, and a plan on it, as pictures. Each is one self-contained file. */
public final class Pictures {
  private Pictures() {}

  /** Returns the graph in Graphviz's language. */
  public static String dot(Topology topology) {
    return DotText.write(topology);
  }

  /** Returns the node from its packages down to its GPU links, over a heat map of its paths. */
  public static String svg(Topology topology) {
    return sheet(Phrases.headline(topology), topology, List.of());
  }

  /**
   * Returns the same with each rank coloured on its GPUs and cores. Of several hosts, it shows the
   * first.
   */
  public static String svg(Topology topology, Plan plan) {
    return sheet(Phrases.headline(plan), topology, plan.ranks());
  }

  /** Returns a page with the pictures and the node's summary. */
  public static String html(Topology topology) {
    return new TopologySummary(topology, page(topology, List.of())).write();
  }

  /** Returns a page with the pictures and the plan's ranks and reasons. */
  public static String html(Topology topology, Plan plan) {
    return PlanSummary.write(plan, page(topology, plan.ranks()));
  }

  private static HtmlPage page(Topology topology, List<Rank> ranks) {
    return new HtmlPage(
        figures(topology, ranks).stream()
            .map(figure -> figure.document(Phrases.headline(topology)))
            .toList());
  }

  private static List<Svg> figures(Topology topology, List<Rank> ranks) {
    Svg node =
        new NodeDrawing(
                topology,
                new RankColours(
                    ranks.stream()
                        .filter(rank -> rank.node().equals(ranks.get(0).node()))
                        .toList()))
            .draw();
    boolean hasPaths =
        !topology.gpus().isEmpty() && topology.gpus().size() + topology.nics().size() > 1;
    return hasPaths ? List.of(node, HeatMap.draw(topology)) : List.of(node);
  }

  private static String sheet(String title, Topology topology, List<Rank> ranks) {
    Svg sheet = new Svg();
    sheet.text(0, 14, title, Svg.Font.TITLE);
    for (Svg figure : figures(topology, ranks)) {
      sheet.place(figure, 0, sheet.bottom() + 20);
    }
    return sheet.document(title);
  }
}
