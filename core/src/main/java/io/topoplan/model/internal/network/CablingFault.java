package io.topoplan.model.internal.network;

import static java.util.Comparator.comparing;

import io.topoplan.model.Cabling;
import io.topoplan.model.Cabling.HostCable;
import io.topoplan.model.Cabling.Rate;
import io.topoplan.model.Cabling.SwitchCable;
import io.topoplan.model.Cabling.SwitchPort;
import io.topoplan.model.Network.Switch;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Something to move, replace or plug in.
 *
 * @param isLikely whether it rests on a guess, such as the order of hosts' names
 * @param host the host that it concerns, if one does
 * @param switches those on which the host's ports are wrong, or else whose own cables are
 * @param evidence lines that show it
 */
public record CablingFault(
    Kind kind,
    boolean isLikely,
    Optional<String> host,
    List<Switch> switches,
    String text,
    String fix,
    List<String> evidence) {

  /** The kinds, the most serious first. Each is also a rule of the audit. */
  public enum Kind {
    RAIL_MISSING,
    IB_PORT_MISSING,
    RAILS_SWAPPED,
    HOST_IN_WRONG_GROUP,
    IB_LINK_SLOW,
    UPLINKS_MISSING,
    UPLINK_MISPLACED,
    IB_PORT_UNNAMED
  }

  /** Finds all faults of a fabric. A network from Slurm's files has no cables, and so none. */
  public static List<CablingFault> findAll(NetworkLayout layout) {
    return layout.network.cabling().stream()
        .flatMap(
            cabling ->
                Stream.of(
                    new HostCablingCheck(layout, cabling).faults(),
                    new RateCheck(layout, cabling).faults(),
                    new UplinkCheck(layout, cabling).faults()))
        .flatMap(List::stream)
        .sorted(comparing(CablingFault::kind))
        .toList();
  }

  public static String quote(Cabling cabling, HostCable cable) {
    return quote(
        cabling,
        cable.line(),
        cable.end(),
        "'%s' (0x%016x)".formatted(cable.adapter().description(), cable.adapter().guid()),
        cable.rate());
  }

  static String quote(Cabling cabling, SwitchCable cable) {
    return quote(cabling, cable.line(), cable.one(), cable.other().toString(), cable.rate());
  }

  private static String quote(
      Cabling cabling, int line, SwitchPort end, String far, Optional<Rate> rate) {
    return cabling.source()
        + ":"
        + line
        + ": "
        + end
        + " to "
        + far
        + rate.map(known -> ", " + known).orElse("");
  }
}
