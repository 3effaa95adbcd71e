package io.topoplan.read.internal.network;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.base.CharMatcher;
import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import io.topoplan.input.InputException;
import io.topoplan.internal.Limits;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Cabling;
import io.topoplan.model.Cabling.Rate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Pairs the two listings of each cable, which also shows whether the text is whole. */
final class CableEnds {
  /** A switch or an adapter. */
  static final class Node {
    final long guid;
    final String description;
    final int line;
    boolean isSwitch;
    int lastPort;

    private Node(long guid, String description, int line) {
      this.guid = guid;
      this.description = description;
      this.line = line;
    }
  }

  /** A port, as lines refer to it: by its node's GUID, or by an {@link #address}. */
  record End(Object node, int port) {
    @Override
    public String toString() {
      return "port "
          + port
          + " of "
          + (node instanceof Long guid ? "0x%016x".formatted(guid) : node);
    }
  }

  /** One line's account of a cable. */
  record Listing(Node node, long portGuid, End own, End far, Optional<Rate> rate, int line) {}

  private record Route(End from, End to) {}

  private final String source;
  private final Map<Long, Node> nodes = new HashMap<>();
  private final Map<End, Listing> byPort = new HashMap<>();
  private final Map<Route, Listing> unpaired = new LinkedHashMap<>();
  private final Interner<Object> shared = Interners.newStrongInterner();
  private final Interner<Optional<Rate>> rates = Interners.newStrongInterner();

  /** The two listings of each cable, one after the other. */
  private final List<Listing> paired = new ArrayList<>();

  CableEnds(String source) {
    this.source = source;
  }

  Node node(long guid, String description, int line) {
    checkUsage(
        nodes.size() <= Limits.CABLES, "a fabric may have %s switches and adapters", Limits.CABLES);
    String tidy = tidy(description);
    Node node = nodes.computeIfAbsent(guid, unused -> new Node(guid, tidy, line));
    checkUsage(
        node.description.equals(tidy),
        "line %s gives this GUID to another device, '%s'",
        node.line,
        node.description);
    return node;
  }

  /** Returns all that plain iblinkinfo says of the far end of a cable. */
  String address(String lid, String description) {
    return "'" + tidy(description) + "' (LID " + lid + ")";
  }

  private static String tidy(String description) {
    return SafeText.printable(CharMatcher.whitespace().trimAndCollapseFrom(description, ' '));
  }

  void add(Node node, long portGuid, End own, End far, Optional<Rate> rate, int line) {
    checkUsage(byPort.size() < 2 * Limits.CABLES, "a fabric may have %s cables", Limits.CABLES);
    Listing listing =
        new Listing(node, portGuid, shared(own), shared(far), rates.intern(rate), line);
    Listing earlier =
        byPort.putIfAbsent(
            own.node instanceof Long ? listing.own : new End(node, own.port), listing);
    if (earlier != null) {
      checkUsage(
          earlier.far.equals(far),
          "%s leads to %s here, but to %s on line %s",
          own,
          far,
          earlier.far,
          earlier.line);
      return;
    }
    Listing mirror = unpaired.remove(new Route(far, own));
    if (mirror != null) {
      Collections.addAll(paired, mirror, listing);
    } else {
      checkUsage(
          unpaired.putIfAbsent(new Route(listing.own, listing.far), listing) == null,
          "two devices are both %s, as no subnet manager runs; use ibnetdiscover, or iblinkinfo -l",
          own.node);
    }
  }

  private End shared(End end) {
    return new End(shared.intern(end.node), end.port);
  }

  Cabling finish() throws InputException {
    if (!unpaired.isEmpty()) {
      Listing first = unpaired.values().iterator().next();
      throw new InputException(
          source,
          first.line,
          byPort.values().stream()
              .filter(other -> other.own.equals(first.far))
              .findAny()
              .map(
                  other ->
                      "this cable leads to "
                          + first.far
                          + ", but line "
                          + other.line
                          + " has that lead to "
                          + other.far
                          + "; was a cable moved while the tool ran?")
              .orElse(
                  "this cable leads to "
                      + first.far
                      + ", which is never listed; the text is cut off or filtered. Give the whole"
                      + " output of ibnetdiscover or iblinkinfo"));
    }
    byPort.clear();
    Cabling cabling = new DeviceNames(nodes.values()).cabling(source, paired);
    if (cabling.hostCables().isEmpty()) {
      throw new InputException(
          source,
          nodes.values().stream().mapToInt(node -> node.line).max().orElse(1),
          "shows no cable from an adapter to a switch. Run ibnetdiscover on a port that is up; -C"
              + " and -P choose one");
    }
    return cabling;
  }
}
