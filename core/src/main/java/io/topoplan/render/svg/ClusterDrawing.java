package io.topoplan.render.svg;

import static com.google.common.math.IntMath.divide;
import static java.math.RoundingMode.CEILING;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import com.google.common.base.Joiner;
import io.topoplan.internal.Plurals;
import io.topoplan.model.Cluster;
import io.topoplan.model.Gpu;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import io.topoplan.render.svg.Svg.Box;
import io.topoplan.render.svg.Svg.Font;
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
  private static final String LEGEND =
      "Each tile is a GPU with its rank, shaded from the first rank to the last. Grey GPUs are not"
          + " the job's.";

  private final Cluster cluster;
  private final int rankCount;
  private final Map<String, List<Rank>> ranksByHost;
  private final NetworkTree tree;
  private final double tile;
  private int drawn;

  public ClusterDrawing(Cluster cluster, Plan plan) {
    this.cluster = cluster;
    this.rankCount = plan.ranks().size();
    this.ranksByHost = plan.ranks().stream().collect(groupingBy(rank -> rank.node().orElseThrow()));
    this.tree = new NetworkTree(cluster.network(), cluster.hosts());
    this.tile = Math.max(20, Font.PLAIN.width(String.valueOf(rankCount)) + 6);
  }

  public Svg draw() {
    Svg picture = new Svg();
    picture.text(0, 10, LEGEND, Font.FAINT);
    picture.flow(groups(tree.roots(), WIDTH), 0, ROW + 4, WIDTH, GAP);
    if (drawn < ranksByHost.size()) {
      String note = "Only " + drawn + " of the job's " + ranksByHost.size() + " hosts are drawn.";
      picture.text(0, picture.bottom() + ROW, note, Font.FAINT);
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
    boolean block = group.device().block();
    String name = (block ? "Block " : "Switch ") + Font.NAME.fit(group.device().name(), 300);
    String title =
        tree.branches().size() == 1 && group.level() == 1
            ? Plurals.count(used, "host") + " under one switch"
            : name + ": " + used + " of " + Plurals.count(hosts.size(), "host");
    svg.text(GAP, ROW, title, Font.NAME);
    svg.flow(parts, GAP, ROW + GAP, width - 2 * GAP, GAP);
    String fill = block ? Palette.GPU : group.level() % 2 == 1 ? Palette.NUMA : Palette.PACKAGE;
    svg.backdrop(new Box(0, 0, svg.right() + GAP, svg.bottom() + GAP), fill);
    return svg;
  }

  private Svg host(String host) {
    drawn++;
    List<Gpu> gpus = cluster.topology(host).gpus();
    RankColours ranks = new RankColours(requireNonNull(ranksByHost.get(host)));
    double width = Math.max(90, Math.min(gpus.size(), GPUS_IN_A_ROW) * (tile + 2) + 6);
    Svg svg = new Svg();
    double height = ROW + 2 + divide(gpus.size(), GPUS_IN_A_ROW, CEILING) * (ROW + 2);
    svg.box(new Box(0, 0, width, height), Palette.PAPER, false, host);
    svg.text(4, 13, Font.PLAIN.fit(host, width - 8), Font.PLAIN);
    for (int i = 0; i < gpus.size(); i++) {
      List<Integer> users = ranks.on(gpus.get(i).id());
      int row = i / GPUS_IN_A_ROW;
      Box box = new Box(4 + i % GPUS_IN_A_ROW * (tile + 2), ROW + row * (ROW + 2), tile, ROW);
      String name = host + " " + gpus.get(i).id();
      if (users.isEmpty()) {
        svg.tile(box, Palette.UNUSED, name);
      } else {
        String hover = name + ": rank " + Joiner.on(", ").join(users);
        svg.tile(box, Palette.shade((double) users.get(0) / rankCount), hover);
        svg.centred(box.centre(), box.y() + 13, String.valueOf(users.get(0)), Font.PLAIN);
      }
    }
    return svg;
  }
}
