package io.topoplan.render.svg;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import com.google.common.math.IntMath;
import io.topoplan.internal.Plurals;
import io.topoplan.model.Cluster;
import io.topoplan.model.Gpu;
import io.topoplan.model.internal.NetworkTree;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The switches and blocks that a job uses, with each host's GPUs and the ranks on them. */
public final class ClusterDrawing {
  private static final int MAX_HOSTS = 1_024;
  private static final int GPUS_IN_A_ROW = 8;
  private static final double WIDTH = 1_100;
  private static final double GAP = 8;
  private static final double ROW = 18;

  private final Cluster cluster;
  private final int rankCount;
  private final Map<String, List<Rank>> ranksByHost;
  private final NetworkTree tree;
  private final double tile;
  private int drawn;

  public ClusterDrawing(Cluster cluster, Plan plan) {
    this.cluster = cluster;
    this.rankCount = plan.ranks().size();
    this.ranksByHost = plan.ranks().stream().collect(groupingBy(rank -> rank.node().orElse("")));
    this.tree = new NetworkTree(cluster.network(), cluster.hosts());
    this.tile = Math.max(20, Svg.Font.PLAIN.width(String.valueOf(rankCount)) + 6);
  }

  public Svg draw() {
    Svg picture = new Svg();
    picture.text(
        0,
        10,
        "Each tile is a GPU with its rank, shaded from the first rank to the last. Grey GPUs are"
            + " not the job's.",
        Svg.Font.FAINT);
    flow(picture, groups(tree.roots(), WIDTH), 0, ROW + 4, WIDTH);
    if (drawn < ranksByHost.size()) {
      picture.text(
          0,
          picture.bottom() + ROW,
          "Only " + drawn + " of the job's " + ranksByHost.size() + " hosts are drawn.",
          Svg.Font.FAINT);
    }
    return picture;
  }

  private List<Svg> groups(List<NetworkTree.Branch> groups, double width) {
    List<Svg> parts = new ArrayList<>();
    for (NetworkTree.Branch group : groups) {
      if (drawn < MAX_HOSTS
          && group.allHosts().map(cluster.hosts()::get).anyMatch(ranksByHost::containsKey)) {
        parts.add(group(group, width));
      }
    }
    return parts;
  }

  private Svg group(NetworkTree.Branch group, double width) {
    List<Svg> parts = groups(group.branches(), width - 2 * GAP);
    group.hosts().stream()
        .map(cluster.hosts()::get)
        .filter(ranksByHost::containsKey)
        .limit(MAX_HOSTS - drawn)
        .toList()
        .forEach(host -> parts.add(host(host)));
    List<String> hosts = group.allHosts().map(cluster.hosts()::get).toList();
    long used = hosts.stream().filter(ranksByHost::containsKey).count();
    Svg svg = new Svg();
    String title =
        (group.device().block() ? "Block " : "Switch ")
            + Svg.Font.NAME.fit(group.device().name(), 300)
            + ": "
            + used
            + " of "
            + Plurals.count(hosts.size(), "host");
    svg.text(
        GAP,
        ROW,
        tree.branches().size() == 1 && group.level() == 1
            ? Plurals.count(used, "host") + " under one switch"
            : title,
        Svg.Font.NAME);
    flow(svg, parts, GAP, ROW + GAP, width - 2 * GAP);
    svg.backdrop(
        new Svg.Box(0, 0, svg.right() + GAP, svg.bottom() + GAP),
        group.device().block()
            ? Palette.GPU
            : group.level() % 2 == 1 ? Palette.NUMA : Palette.PACKAGE);
    return svg;
  }

  private Svg host(String host) {
    drawn++;
    List<Gpu> gpus = cluster.topology(host).gpus();
    RankColours ranks = new RankColours(requireNonNull(ranksByHost.get(host)));
    double width = Math.max(90, Math.min(gpus.size(), GPUS_IN_A_ROW) * (tile + 2) + 6);
    Svg svg = new Svg();
    svg.box(
        new Svg.Box(
            0,
            0,
            width,
            ROW + 2 + IntMath.divide(gpus.size(), GPUS_IN_A_ROW, RoundingMode.CEILING) * (ROW + 2)),
        Palette.PAPER,
        false,
        host);
    svg.text(4, 13, Svg.Font.PLAIN.fit(host, width - 8), Svg.Font.PLAIN);
    for (int i = 0; i < gpus.size(); i++) {
      List<Integer> users = ranks.on(gpus.get(i).id());
      int row = i / GPUS_IN_A_ROW;
      Svg.Box box =
          new Svg.Box(4 + i % GPUS_IN_A_ROW * (tile + 2), ROW + row * (ROW + 2), tile, ROW);
      String hover =
          host
              + " "
              + gpus.get(i).id()
              + (users.isEmpty()
                  ? ""
                  : ": rank " + users.stream().map(String::valueOf).collect(joining(", ")));
      svg.tile(
          box,
          users.isEmpty() ? Palette.UNUSED : Palette.shade((double) users.get(0) / rankCount),
          hover);
      if (!users.isEmpty()) {
        svg.centred(box.centre(), box.y() + 13, String.valueOf(users.get(0)), Svg.Font.PLAIN);
      }
    }
    return svg;
  }

  /** Places the parts from left to right, in as many rows as they need. */
  private static void flow(Svg into, List<Svg> parts, double left, double top, double width) {
    double x = left;
    double y = top;
    for (Svg part : parts) {
      if (x > left && x + part.right() > left + width) {
        x = left;
        y = into.bottom() + GAP;
      }
      into.place(part, x, y);
      x += part.right() + GAP;
    }
  }
}
