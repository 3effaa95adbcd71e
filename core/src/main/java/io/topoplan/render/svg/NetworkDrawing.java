package io.topoplan.render.svg;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Joiner;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Streams;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Cabling.HostCable;
import io.topoplan.model.LeafGroup;
import io.topoplan.model.Network;
import io.topoplan.model.Network.Switch;
import io.topoplan.model.internal.network.CablingFault;
import io.topoplan.model.internal.network.NetworkLayout;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.render.svg.Svg.Box;
import io.topoplan.render.svg.Svg.Font;
import io.topoplan.render.svg.Svg.Pen;
import io.topoplan.render.text.NetworkSummary;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * A network's groups inside the switches that join them. Each group is a grid with a row for each
 * leaf and a column for each host, so that no cable needs a line and a fault stands out.
 */
public final class NetworkDrawing {
  /** How much of each group there is room for. */
  private enum Detail {
    NAMED(14),
    UNNAMED(7),
    FAULTY_ONLY(7);

    final double cell;

    Detail(double cell) {
      this.cell = cell;
    }
  }

  private static final int MAX_HOSTS_NAMED = 160;
  private static final int MAX_PORTS_DRAWN = 16_384;
  private static final int MAX_COLUMNS = 64;
  private static final int MAX_LISTED = 40;
  private static final int MAX_PARTS = 1_024;
  private static final double WIDTH = 1_180;
  private static final double GAP = 8;
  private static final double ROW = 18;

  private final NetworkLayout layout;
  private final List<CablingFault> faults;
  private final Map<String, LeafGroup> groups;
  private final Detail detail;

  /** The numbers of the faults, from 1, by the host or else the switch that each concerns. */
  private final ListMultimap<Object, Integer> marks = ArrayListMultimap.create();

  private int parts;
  private int portsDrawn;

  public NetworkDrawing(NetworkLayout layout, List<CablingFault> faults) {
    this.layout = layout;
    this.faults = faults;
    this.groups = Maps.uniqueIndex(layout.groups(), LeafGroup::name);
    int hosts = layout.groups().stream().mapToInt(group -> group.hosts().size()).sum();
    long ports = layout.groups().stream().mapToLong(NetworkDrawing::cells).sum();
    this.detail =
        hosts <= MAX_HOSTS_NAMED
            ? Detail.NAMED
            : ports <= MAX_PORTS_DRAWN ? Detail.UNNAMED : Detail.FAULTY_ONLY;
    for (int i = 0; i < faults.size(); i++) {
      CablingFault fault = faults.get(i);
      for (Object subject :
          fault.host().isPresent() ? List.of(fault.host().get()) : fault.switches()) {
        marks.put(subject, i + 1);
      }
    }
  }

  private static int cells(LeafGroup group) {
    return group.hosts().size() * group.leaves().size();
  }

  public Svg draw() {
    Svg picture = new Svg();
    picture.text(
        0,
        10,
        "Each row is a leaf and each column a host. Green is a link as its peers have it, red a"
            + " fault, white no link. A bar on the right is the leaf's uplinks.",
        Font.FAINT);
    Network switches =
        layout.network.withoutBlocks().hosts().isEmpty()
            ? layout.network
            : layout.network.withoutBlocks();
    NetworkTree tree = new NetworkTree(switches, switches.hosts());
    picture.flow(branches(tree.roots(), switches, WIDTH), 0, ROW + 4, WIDTH, GAP);
    if (parts > MAX_PARTS) {
      picture.text(
          0,
          picture.bottom() + ROW,
          "Only the first " + MAX_PARTS + " groups are drawn.",
          Font.FAINT);
    }
    picture.reach(picture.bottom() + GAP);
    for (int i = 0; i < Math.min(faults.size(), MAX_LISTED); i++) {
      picture.text(0, picture.bottom() + 13, String.valueOf(i + 1), Font.ALERT);
      double top = picture.bottom() - 3;
      for (String line : SafeText.comment(faults.get(i).text(), 180).limit(4).toList()) {
        picture.text(24, top, line.substring("# ".length()), Font.PLAIN);
        top += 13;
      }
    }
    if (faults.size() > MAX_LISTED) {
      picture.text(
          24, picture.bottom() + 13, "And " + (faults.size() - MAX_LISTED) + " more.", Font.PLAIN);
    }
    return picture;
  }

  private List<Svg> branches(List<NetworkTree.Branch> branches, Network network, double width) {
    List<Svg> drawn = new ArrayList<>();
    for (NetworkTree.Branch branch : branches) {
      if (parts <= MAX_PARTS) {
        drawn.add(
            branch.branches().isEmpty() ? leaf(branch, network) : upper(branch, network, width));
      }
    }
    return drawn;
  }

  private Svg upper(NetworkTree.Branch branch, Network network, double width) {
    Svg svg = new Svg();
    svg.text(
        GAP,
        ROW,
        Font.NAME.fit(branch.device().name(), 300)
            + ": "
            + Plurals.count(branch.allHosts().count(), "host"),
        Font.NAME);
    List<Integer> own =
        branch.branches().stream()
            .map(below -> groups.get(below.device().name()))
            .filter(Objects::nonNull)
            .flatMap(group -> group.leaves().stream())
            .flatMap(leaf -> layout.parents(leaf).stream())
            .distinct()
            .flatMap(spine -> marks.get(spine).stream())
            .toList();
    svg.text(svg.right() + GAP, ROW, numbers(own), Font.ALERT);
    svg.flow(
        branches(branch.branches(), network, width - 2 * GAP),
        GAP,
        ROW + GAP,
        width - 2 * GAP,
        GAP);
    svg.backdrop(
        new Box(0, 0, svg.right() + GAP, svg.bottom() + GAP),
        branch.level() % 2 == 0 ? Palette.NUMA : Palette.PACKAGE);
    return svg;
  }

  private Svg leaf(NetworkTree.Branch branch, Network network) {
    parts++;
    LeafGroup group = groups.get(branch.device().name());
    List<String> hosts =
        group != null ? group.hosts() : Lists.transform(branch.hosts(), network.hosts()::get);
    Svg svg = new Svg();
    svg.text(GAP, ROW - 2, Font.NAME.fit(branch.device().name(), 200), Font.NAME);
    String ratio = group == null ? "" : NetworkSummary.ratio(layout, group);
    svg.text(
        svg.right() + GAP,
        ROW - 2,
        Plurals.count(hosts.size(), "host") + (ratio.isEmpty() ? "" : ", " + ratio),
        Font.FAINT);
    boolean isDrawn =
        group != null
            && (detail != Detail.FAULTY_ONLY || (isFaulty(group) && portsDrawn < MAX_PORTS_DRAWN));
    if (!isDrawn || detail != Detail.NAMED) {
      String last =
          hosts.size() == 1 ? "" : " to " + Font.PLAIN.fit(hosts.get(hosts.size() - 1), 140);
      svg.text(GAP, ROW + 11, Font.PLAIN.fit(hosts.get(0), 140) + last, Font.PLAIN);
    }
    if (group != null && isDrawn) {
      portsDrawn += cells(group);
      Lists.partition(hosts, MAX_COLUMNS).forEach(columns -> grid(svg, group, columns));
    }
    svg.backdrop(new Box(0, 0, svg.right() + GAP, svg.bottom() + GAP), Palette.PAPER);
    return svg;
  }

  private boolean isFaulty(LeafGroup group) {
    return Streams.concat(group.hosts().stream(), group.leaves().stream())
        .anyMatch(marks::containsKey);
  }

  private void grid(Svg svg, LeafGroup group, List<String> hosts) {
    boolean named = detail == Detail.NAMED;
    double cell = detail.cell;
    double left =
        GAP
            + (named
                ? group.leaves().stream()
                        .mapToDouble(leaf -> Font.PLAIN.width(Font.PLAIN.fit(leaf.name(), 160)))
                        .max()
                        .orElse(0)
                    + 4
                : 0);
    double top = svg.bottom() + 4;
    double right = left + hosts.size() * cell + 4;
    for (int row = 0; row < group.leaves().size(); row++) {
      Switch leaf = group.leaves().get(row);
      double y = top + row * cell;
      for (int column = 0; column < hosts.size(); column++) {
        port(svg, new Box(left + column * cell, y, cell - 1, cell - 1), hosts.get(column), leaf);
      }
      int uplinks = layout.parents(leaf).size();
      if (uplinks > 0) {
        svg.tile(
            new Box(right, y, 2 * cell, cell - 1),
            marks.containsKey(leaf) ? Palette.BOTTLENECK : Palette.IDLE_CORE,
            leaf.name() + ": " + Plurals.count(uplinks, "uplink"));
      }
      if (named) {
        svg.text(GAP, y + 10, Font.PLAIN.fit(leaf.name(), 160), Font.PLAIN);
        svg.text(right + 2 * cell + 4, y + 10, uplinks + " up", Font.FAINT);
        svg.text(right + 2 * cell + 42, y + 10, numbers(marks.get(leaf)), Font.ALERT);
      }
    }
    double bottom = top + group.leaves().size() * cell;
    if (named) {
      nameColumns(svg, hosts, left, bottom);
    } else {
      listMarks(svg, group, hosts, right + 2 * cell);
    }
  }

  private void nameColumns(Svg svg, List<String> hosts, double left, double top) {
    for (int column = 0; column < hosts.size(); column++) {
      List<Integer> own = marks.get(hosts.get(column));
      Font font = own.isEmpty() ? Font.PLAIN : Font.ALERT;
      svg.hanging(
          left + column * detail.cell + 10,
          top + 3,
          font.fit(hosts.get(column), 150) + (own.isEmpty() ? "" : " " + numbers(own)),
          font);
    }
  }

  private void listMarks(Svg svg, LeafGroup group, List<String> hosts, double right) {
    List<Integer> own =
        Streams.concat(hosts.stream(), group.leaves().stream())
            .flatMap(subject -> marks.get(subject).stream())
            .distinct()
            .sorted()
            .toList();
    if (!own.isEmpty()) {
      svg.text(
          GAP, svg.bottom() + 12, Font.ALERT.fit(numbers(own), Math.max(right, 120)), Font.ALERT);
    }
  }

  private void port(Svg svg, Box box, String host, Switch leaf) {
    List<HostCable> cables =
        layout.hostCables(host).stream()
            .filter(cable -> cable.end().device().equals(leaf))
            .toList();
    boolean isLinked =
        !cables.isEmpty()
            || (layout.network.cabling().isEmpty() && layout.network.hostsOn(leaf).contains(host));
    boolean isWrong =
        marks.get(host).stream()
            .anyMatch(number -> faults.get(number - 1).switches().contains(leaf));
    String hover =
        cables.isEmpty()
            ? host + " on " + leaf.name()
            : cables.stream()
                .map(
                    cable ->
                        host
                            + " "
                            + cable.adapter().label()
                            + " to "
                            + cable.end()
                            + cable.rate().map(rate -> ", " + rate).orElse(""))
                .collect(joining("; "));
    svg.tile(
        box, !isLinked ? Palette.PAPER : isWrong ? Palette.BOTTLENECK : Palette.THIN_FABRIC, hover);
    if (!isLinked) {
      svg.outline(box, new Pen(isWrong ? Palette.BOTTLENECK : Palette.LINE, isWrong ? 2 : 0.5));
    }
  }

  private static String numbers(List<Integer> faults) {
    return faults.isEmpty()
        ? ""
        : "(" + Joiner.on(", ").join(Iterables.limit(faults, MAX_LISTED)) + ")";
  }
}
