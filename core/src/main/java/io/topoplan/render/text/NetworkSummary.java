package io.topoplan.render.text;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Iterables;
import io.topoplan.internal.Plurals;
import io.topoplan.model.Cabling;
import io.topoplan.model.Cabling.Rate;
import io.topoplan.model.LeafGroup;
import io.topoplan.model.Network.Switch;
import io.topoplan.model.internal.network.CablingFault;
import io.topoplan.model.internal.network.Majority;
import io.topoplan.model.internal.network.NetworkLayout;
import io.topoplan.model.internal.network.Rails;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/** Sums up a network: its groups, rails, uplinks and faults. */
public final class NetworkSummary {
  private static final int MAX_FAULTS = 50;

  private NetworkSummary() {}

  public static String write(
      NetworkLayout layout,
      List<CablingFault> faults,
      Function<Collection<String>, String> hostList,
      Page page) {
    page.title(layout.counts());
    page.table(
        List.of(
            "Group", "Hosts", "Ports each", "Rate", "Leaves", "Uplinks each", "Down:up", "Names"),
        layout.groups().stream().map(group -> row(group, layout, hostList)).toList());
    page.section(
        "Blocks",
        layout.network.blocks().entrySet().stream()
            .map(block -> block.getKey().name() + ": " + hostList.apply(block.getValue()))
            .toList());
    page.section("Beside the groups", others(layout, hostList));
    List<String> texts = new ArrayList<>();
    faults.stream().limit(MAX_FAULTS).forEach(fault -> texts.add(fault.text()));
    if (faults.size() > MAX_FAULTS) {
      texts.add("And " + (faults.size() - MAX_FAULTS) + " more.");
    }
    if (layout.network.cabling().isPresent()) {
      texts.add(
          faults.isEmpty() ? "None found." : "`topoplan audit --switches` says how to mend each.");
    }
    page.section("Faults", texts);
    return page.toString();
  }

  private static List<String> row(
      LeafGroup group, NetworkLayout layout, Function<Collection<String>, String> hostList) {
    boolean cabled = layout.network.cabling().isPresent();
    IntSummaryStatistics uplinks =
        group.leaves().stream().mapToInt(leaf -> layout.parents(leaf).size()).summaryStatistics();
    return List.of(
        group.name(),
        String.valueOf(group.hosts().size()),
        cabled ? String.valueOf(new Rails(layout, group).portsPerHost()) : "",
        Majority.commonest(
                group.leaves().stream()
                    .flatMap(leaf -> layout.hostCables(leaf).stream())
                    .flatMap(cable -> cable.rate().stream()))
            .map(Rate::toString)
            .orElse(""),
        String.valueOf(group.leaves().size()),
        !cabled || uplinks.getMax() == 0
            ? ""
            : uplinks.getMin()
                + (uplinks.getMin() == uplinks.getMax() ? "" : "-" + uplinks.getMax()),
        ratio(layout, group),
        hostList.apply(group.hosts()));
  }

  /** Returns the rate of a group's links to hosts over that of its uplinks, as in 2:1. */
  public static String ratio(NetworkLayout layout, LeafGroup group) {
    double up = group.leaves().stream().mapToDouble(layout::uplinkRate).sum();
    double down = group.leaves().stream().mapToDouble(layout::downlinkRate).sum();
    return up == 0
        ? ""
        : new BigDecimal(down / up, new MathContext(2)).stripTrailingZeros().toPlainString() + ":1";
  }

  private static List<String> others(
      NetworkLayout layout, Function<Collection<String>, String> hostList) {
    List<String> lines = new ArrayList<>();
    Set<String> rest = new HashSet<>(layout.network.hosts());
    layout.network.blocks().values().forEach(hosts -> hosts.forEach(rest::remove));
    for (LeafGroup group : layout.groups()) {
      Iterables.concat(group.hosts(), group.otherHosts()).forEach(rest::remove);
      if (!group.otherHosts().isEmpty()) {
        lines.add(
            "With fewer ports on the leaves of "
                + group.name()
                + ": "
                + hostList.apply(group.otherHosts())
                + ".");
      }
    }
    if (!layout.storageLeaves().isEmpty()) {
      lines.add(
          "Leaves that serve no group, and are taken to be for storage: "
              + layout.storageLeaves().stream().map(Switch::name).collect(joining(", "))
              + ".");
    }
    if (!rest.isEmpty()) {
      lines.add("Hosts that are only on a storage leaf or a spine: " + hostList.apply(rest) + ".");
    }
    layout
        .network
        .cabling()
        .map(Cabling::aggregationNodes)
        .filter(count -> count > 0)
        .ifPresent(
            count ->
                lines.add(
                    Plurals.count(count, "aggregation node") + " inside the switches, for SHARP."));
    return lines;
  }
}
