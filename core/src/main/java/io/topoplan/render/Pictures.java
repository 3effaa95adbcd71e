package io.topoplan.render;

import com.google.common.base.Splitter;
import io.topoplan.audit.AuditReport;
import io.topoplan.model.Cluster;
import io.topoplan.model.Link;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.network.CablingFault;
import io.topoplan.model.internal.network.NetworkLayout;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Prediction;
import io.topoplan.plan.Rank;
import io.topoplan.render.svg.ClusterDrawing;
import io.topoplan.render.svg.HeatMap;
import io.topoplan.render.svg.NetworkDrawing;
import io.topoplan.render.svg.NodeDrawing;
import io.topoplan.render.svg.RankColours;
import io.topoplan.render.svg.Svg;
import io.topoplan.render.text.AuditSummary;
import io.topoplan.render.text.BandwidthText;
import io.topoplan.render.text.Headlines;
import io.topoplan.render.text.NetworkSummary;
import io.topoplan.render.text.PlanSummary;
import io.topoplan.render.text.TopologySummary;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** A node, and a plan on it, as pictures. Each is one self-contained file. */
public final class Pictures {
  private Pictures() {}

  /** Returns the graph in Graphviz's language. */
  public static String dot(Topology topology) {
    return DotText.write(topology);
  }

  /** Returns the node from its packages down to its GPU links, over a heat map of its paths. */
  public static String svg(Topology topology) {
    return sheet(Headlines.of(topology), figures(topology, List.of(), List.of()));
  }

  /**
   * Returns the same with each rank coloured on its GPUs and cores. It marks the bottleneck. Of
   * several hosts, it shows the slowest; {@link #svg(Cluster, Plan)} shows all.
   */
  public static String svg(Topology topology, Plan plan) {
    return sheet(plan, figures(topology, plan));
  }

  /** Returns the job's switches, hosts and GPUs with their ranks, over the slowest host. */
  public static String svg(Cluster cluster, Plan plan) {
    return sheet(plan, figures(cluster, plan));
  }

  /** Returns a network's groups, with any faults of its cables marked. */
  public static String svg(Network network) {
    NetworkLayout layout = new NetworkLayout(network);
    return sheet(
        layout.counts(), List.of(new NetworkDrawing(layout, CablingFault.findAll(layout)).draw()));
  }

  /** Returns a page with that picture and the network's summary. */
  public static String html(Network network, Function<Collection<String>, String> hostList) {
    NetworkLayout layout = new NetworkLayout(network);
    List<CablingFault> faults = CablingFault.findAll(layout);
    return NetworkSummary.write(
        layout,
        faults,
        hostList,
        page(layout.counts(), List.of(new NetworkDrawing(layout, faults).draw())));
  }

  /** Returns a page with the pictures and the node's summary. */
  public static String html(Topology topology) {
    return new TopologySummary(
            topology, page(Headlines.of(topology), figures(topology, List.of(), List.of())))
        .write();
  }

  /** Returns a page with the pictures and the plan's ranks and reasons. */
  public static String html(Topology topology, Plan plan) {
    return PlanSummary.write(plan, page(Headlines.of(topology), figures(topology, plan)));
  }

  /** Returns the same for a plan on a cluster. */
  public static String html(Cluster cluster, Plan plan) {
    return PlanSummary.write(plan, page(Headlines.of(plan), figures(cluster, plan)));
  }

  /** Returns a page with an audit's findings, under the job drawn on its node. */
  public static String html(AuditReport report) {
    List<Svg> node =
        report
            .node()
            .filter(known -> !known.gpus().isEmpty())
            .map(known -> List.of(figures(known, report.ranks(), List.of()).get(0)))
            .orElse(List.of());
    List<Svg> figures = new ArrayList<>(node);
    report
        .fabric()
        .map(NetworkLayout::new)
        .ifPresent(
            layout -> figures.add(new NetworkDrawing(layout, CablingFault.findAll(layout)).draw()));
    return AuditSummary.write(report, page(Headlines.of(report), figures), true);
  }

  private static HtmlPage page(String description, List<Svg> figures) {
    return new HtmlPage(figures.stream().map(figure -> figure.document(description)).toList());
  }

  private static List<Svg> figures(Cluster cluster, Plan plan) {
    String first = ranksToDraw(plan).get(0).node().orElseThrow();
    List<Svg> figures = new ArrayList<>();
    if (cluster.hosts().size() != 1) {
      Svg caption = new Svg();
      caption.text(0, 12, "Inside " + first, Svg.Font.NAME);
      figures.addAll(List.of(new ClusterDrawing(cluster, plan).draw(), caption));
    }
    figures.addAll(figures(cluster.topology(first), plan));
    return figures;
  }

  /** Returns the ranks of the host that has the bottleneck, if hosts differ in that; else all. */
  private static List<Rank> ranksToDraw(Plan plan) {
    Optional<String> slowest = plan.prediction().flatMap(Prediction::host);
    List<Rank> there = plan.ranks().stream().filter(rank -> rank.node().equals(slowest)).toList();
    return there.isEmpty() ? plan.ranks() : there;
  }

  private static List<Svg> figures(Topology topology, Plan plan) {
    return figures(
        topology, ranksToDraw(plan), plan.prediction().map(Prediction::links).orElse(List.of()));
  }

  private static List<Svg> figures(Topology topology, List<Rank> ranks, List<Link> bottleneck) {
    List<Rank> onFirstHost =
        ranks.stream().filter(rank -> rank.node().equals(ranks.get(0).node())).toList();
    Svg node = new NodeDrawing(topology, new RankColours(onFirstHost), bottleneck).draw();
    boolean hasPaths =
        !topology.gpus().isEmpty() && topology.gpus().size() + topology.nics().size() > 1;
    return hasPaths ? List.of(node, HeatMap.draw(topology)) : List.of(node);
  }

  private static String sheet(Plan plan, List<Svg> figures) {
    List<Svg> all = new ArrayList<>(figures);
    BandwidthText.lead(plan)
        .ifPresent(
            lead -> {
              Svg caption = new Svg();
              Splitter.onPattern("(?<=;) ")
                  .split(lead)
                  .forEach(
                      line ->
                          caption.text(
                              0,
                              caption.bottom() + (caption.bottom() > 0 ? 12 : 0),
                              line,
                              Svg.Font.NAME));
              all.add(0, caption);
            });
    return sheet(Headlines.of(plan), all);
  }

  private static String sheet(String title, List<Svg> figures) {
    Svg sheet = new Svg();
    sheet.text(0, 14, title, Svg.Font.TITLE);
    for (Svg figure : figures) {
      sheet.place(figure, 0, sheet.bottom() + 20);
    }
    return sheet.document(title);
  }
}
