package io.topoplan.model.internal.network;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Multimaps;
import io.topoplan.model.Cabling;
import io.topoplan.model.Cabling.HostCable;
import io.topoplan.model.Cabling.Rate;
import io.topoplan.model.Cabling.SwitchCable;
import io.topoplan.model.Network.Switch;
import io.topoplan.model.internal.HostNames;
import io.topoplan.model.internal.RangeList;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Finds links that are slower or narrower than their peers. What a port could do is no guide: many
 * report a width that no cable has, and fabrics mix generations on purpose.
 */
final class RateCheck {
  private static final String ADVICE =
      "If that does not help, replace it. `mlxlink` on either end says why the link trained down.";

  private static final int MAX_NAMED = 3;

  private final NetworkLayout layout;
  private final Cabling cabling;
  private final Map<String, Optional<Rate>> fastestOfKinds;
  private final List<CablingFault> faults = new ArrayList<>();

  /** For each switch, the usual rate to hosts of each name, and to other switches. */
  private final Map<Switch, Map<String, Optional<Rate>>> usualOfHosts = new HashMap<>();

  private final Map<Switch, Optional<Rate>> usualOfSwitches = new HashMap<>();

  RateCheck(NetworkLayout layout, Cabling cabling) {
    this.layout = layout;
    this.cabling = cabling;
    this.fastestOfKinds =
        ImmutableMap.copyOf(
            Maps.transformValues(
                Multimaps.index(cabling.hostCables(), RateCheck::kindOf).asMap(),
                alike -> fastest(alike.stream().map(HostCable::rate))));
  }

  List<CablingFault> faults() {
    Multimaps.index(
            cabling.hostCables(),
            cable ->
                cable
                    .adapter()
                    .host()
                    .orElse("the adapter '" + cable.adapter().description() + "'"))
        .asMap()
        .forEach(this::checkHost);
    Multimaps.index(
            Lists.transform(cabling.switchCables(), this::fromBelow), cable -> cable.one().device())
        .asMap()
        .forEach(this::checkSwitch);
    return faults;
  }

  private SwitchCable fromBelow(SwitchCable cable) {
    return layout.level(cable.one().device()) > layout.level(cable.other().device())
        ? cable.reversed()
        : cable;
  }

  private static Optional<Rate> usual(Stream<Optional<Rate>> rates) {
    return Majority.commonest(rates.flatMap(Optional::stream));
  }

  private static Optional<Rate> fastest(Stream<Optional<Rate>> rates) {
    return rates.flatMap(Optional::stream).max(Comparator.naturalOrder());
  }

  private static String kindOf(HostCable cable) {
    return cable.adapter().host().map(HostNames::stem).orElse(cable.adapter().description());
  }

  private void checkHost(String owner, Collection<HostCable> cables) {
    Optional<String> host = cables.iterator().next().adapter().host();
    Predicate<HostCable> isRail =
        cable -> host.isPresent() && layout.groupOf(cable.end().device()).isPresent();
    List<HostCable> rails = cables.stream().filter(isRail).toList();
    Optional<Rate> ofOwnRails = usual(rails.stream().map(HostCable::rate));
    List<HostCable> slow = new ArrayList<>();
    List<String> clauses = new ArrayList<>();
    for (HostCable cable : cables) {
      Optional<Rate> ofPeers = usualOnLeaf(cable);
      // A whole leaf that is slower than the others may be storage's, unless it is one rail of
      // many.
      boolean isOneOfMany = isRail.test(cable) && rails.size() > 2;
      Optional<Rate> expected = isOneOfMany ? fastest(Stream.of(ofPeers, ofOwnRails)) : ofPeers;
      // Hosts of one name may be a generation or two apart, but not more.
      Optional<Rate> ofKind =
          requireNonNull(fastestOfKinds.get(kindOf(cable)))
              .filter(
                  best ->
                      cable
                          .rate()
                          .filter(rate -> 4 * rate.gigabitsPerSecond() < best.gigabitsPerSecond())
                          .isPresent());
      shortfall(cable.rate(), expected)
          .or(() -> shortfall(cable.rate(), ofKind.filter(best -> host.isPresent())))
          .ifPresent(
              words -> {
                slow.add(cable);
                clauses.add(
                    (host.isPresent() ? "of " + cable.adapter().label() + " " : "")
                        + "to "
                        + cable.end()
                        + words);
              });
    }
    if (!slow.isEmpty()) {
      faults.add(
          new CablingFault(
              CablingFault.Kind.IB_LINK_SLOW,
              slow.size() > 1 && slow.size() == rails.size(),
              host,
              slow.stream().map(cable -> cable.end().device()).distinct().toList(),
              "On " + owner + ", the link " + shortened(clauses) + ".",
              "Reseat the cable at "
                  + slow.stream().map(cable -> cable.end().toString()).collect(joining(", "))
                  + " and at the adapter. "
                  + ADVICE,
              Lists.transform(slow, cable -> CablingFault.quote(cabling, cable))));
    }
  }

  /** A host of its own kind has no peers, but one lane is too few for any. */
  private Optional<Rate> usualOnLeaf(HostCable cable) {
    Switch leaf = cable.end().device();
    Optional<Rate> ofKind =
        requireNonNull(
            usualOfHosts
                .computeIfAbsent(
                    leaf,
                    unused ->
                        ImmutableMap.copyOf(
                            Maps.transformValues(
                                Multimaps.index(layout.hostCables(leaf), RateCheck::kindOf).asMap(),
                                alike -> usual(alike.stream().map(HostCable::rate)))))
                .get(kindOf(cable)));
    return ofKind
        .filter(rate -> rate.lanes() > 1)
        .or(() -> usual(layout.hostCables(leaf).stream().map(HostCable::rate)));
  }

  private void checkSwitch(Switch device, Collection<SwitchCable> cables) {
    List<SwitchCable> slow = new ArrayList<>();
    List<String> clauses = new ArrayList<>();
    for (SwitchCable cable : cables) {
      Switch other = cable.other().device();
      Optional<Rate> expected = fastest(Stream.of(usualOnSwitch(device), usualOnSwitch(other)));
      shortfall(cable.rate(), expected)
          .filter(
              words ->
                  reaches(device, expected.orElseThrow()) && reaches(other, expected.orElseThrow()))
          .ifPresent(
              words -> {
                slow.add(cable);
                clauses.add("from " + cable.one() + " to " + cable.other() + words);
              });
    }
    if (!slow.isEmpty()) {
      faults.add(
          new CablingFault(
              CablingFault.Kind.IB_LINK_SLOW,
              false,
              Optional.empty(),
              List.of(device),
              "The link " + shortened(clauses) + ".",
              "Reseat at both ends the cable of "
                  + device.name()
                  + " port "
                  + RangeList.of(slow.stream().mapToInt(cable -> cable.one().number()))
                  + ". "
                  + ADVICE,
              Lists.transform(slow, cable -> CablingFault.quote(cabling, cable))));
    }
  }

  private Optional<Rate> usualOnSwitch(Switch device) {
    return usualOfSwitches.computeIfAbsent(
        device, unused -> usual(layout.switchCables(device).stream().map(SwitchCable::rate)));
  }

  /** A switch of an older generation has no link at the newer speed. */
  private boolean reaches(Switch device, Rate rate) {
    return Stream.concat(
            layout.switchCables(device).stream().map(SwitchCable::rate),
            layout.hostCables(device).stream().map(HostCable::rate))
        .flatMap(Optional::stream)
        .anyMatch(own -> own.speed().compareTo(rate.speed()) >= 0);
  }

  private static String shortened(List<String> clauses) {
    return clauses.size() <= MAX_NAMED
        ? String.join("; ", clauses)
        : clauses.get(0)
            + "; and so are "
            + (clauses.size() - 1)
            + " more, which the evidence lists";
  }

  private static Optional<String> shortfall(Optional<Rate> actual, Optional<Rate> expected) {
    return actual.flatMap(
        rate ->
            expected
                .filter(usual -> rate.gigabitsPerSecond() < usual.gigabitsPerSecond())
                .map(
                    usual ->
                        " is "
                            + (rate.lanes() < usual.lanes() ? "narrow" : "slow")
                            + ": "
                            + rate
                            + " where its peers have "
                            + usual));
  }
}
