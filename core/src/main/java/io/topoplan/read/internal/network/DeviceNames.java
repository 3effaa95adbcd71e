package io.topoplan.read.internal.network;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import io.topoplan.model.Cabling;
import io.topoplan.model.Cabling.AdapterPort;
import io.topoplan.model.Cabling.HostCable;
import io.topoplan.model.Cabling.Rate;
import io.topoplan.model.Cabling.SwitchCable;
import io.topoplan.model.Cabling.SwitchPort;
import io.topoplan.model.Network.Switch;
import io.topoplan.model.internal.HostNames;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Names a fabric's switches and hosts by their descriptions, which anybody may have written. */
final class DeviceNames {
  /** A managed switch: {@code MF0;leaf01:MQM9700/U1}, or {@code .../L01/U1} in a director. */
  private static final Pattern MANAGED =
      Pattern.compile("MF\\d+;([^:]+):[^/]*(?:/(.*?))??(?:/U\\d+)?");

  /** What rdma-ndd and MLNX_OFED write: {@code gpu01 mlx5_0} or {@code gpu01 HCA-1}. */
  private static final Pattern HOST_AND_DEVICE =
      Pattern.compile("(?!MT\\d+ )([A-Za-z0-9][\\w.-]*) ([A-Za-z][\\w-]*\\d\\w*)");

  /** The names of a host that has not been given its own yet. */
  private static final Set<String> DEFAULT_HOSTS =
      Set.of("localhost", "ubuntu", "debian", "linux", "rocky", "centos", "fedora");

  private final Map<Long, Switch> switches = new HashMap<>();

  DeviceNames(Collection<CableEnds.Node> nodes) {
    List<CableEnds.Node> all = nodes.stream().filter(node -> node.isSwitch).toList();
    Multiset<String> names = HashMultiset.create(Lists.transform(all, DeviceNames::switchName));
    for (CableEnds.Node node : all) {
      String name = switchName(node);
      boolean tells =
          names.count(name) == 1
              && !name.isEmpty()
              && !name.matches("S-\\p{XDigit}{16}|.*Technologies");
      switches.put(node.guid, new Switch(tells ? name : "S-%016x".formatted(node.guid), false));
    }
  }

  private static String switchName(CableEnds.Node node) {
    Matcher managed = MANAGED.matcher(node.description);
    return managed.matches()
        ? managed.group(1)
            + (managed.group(2) == null || managed.group(2).matches("U\\d+")
                ? ""
                : "-" + managed.group(2))
        : node.description;
  }

  /** Takes the two listings of each cable, one after the other. The result has a fixed order. */
  Cabling cabling(String source, List<CableEnds.Listing> paired) {
    List<HostCable> hostCables = new ArrayList<>();
    List<SwitchCable> switchCables = new ArrayList<>();
    int aggregationNodes = 0;
    Comparator<SwitchPort> inOrder =
        comparing((SwitchPort port) -> port.device().name(), HostNames.ORDER)
            .thenComparingInt(SwitchPort::number);
    for (List<CableEnds.Listing> pair : Lists.partition(paired, 2)) {
      CableEnds.Listing one = pair.get(pair.get(0).node().isSwitch ? 0 : 1);
      CableEnds.Listing other = pair.get(pair.get(0).node().isSwitch ? 1 : 0);
      Optional<Rate> rate =
          one.rate().isEmpty()
                  || (other.rate().isPresent()
                      && other.rate().get().compareTo(one.rate().get()) < 0)
              ? other.rate()
              : one.rate();
      if (other.node().isSwitch) {
        SwitchCable cable = new SwitchCable(end(one), end(other), rate, one.line());
        switchCables.add(
            inOrder.compare(cable.one(), cable.other()) < 0 ? cable : cable.reversed());
      } else if (other.node().description.contains("Aggregation Node")) {
        aggregationNodes++;
      } else if (one.node().isSwitch) {
        hostCables.add(new HostCable(adapter(other), end(one), rate, one.line()));
      }
    }
    hostCables.sort(comparing(HostCable::end, inOrder));
    switchCables.sort(comparing(SwitchCable::one, inOrder));
    Map<Switch, Long> guids = new TreeMap<>(comparing(Switch::name, HostNames.ORDER));
    switches.forEach((guid, device) -> guids.put(device, guid));
    return new Cabling(
        source, guids, withoutSharedNames(hostCables), switchCables, aggregationNodes, Set.of());
  }

  private SwitchPort end(CableEnds.Listing listing) {
    return new SwitchPort(requireNonNull(switches.get(listing.node().guid)), listing.own().port());
  }

  private static AdapterPort adapter(CableEnds.Listing listing) {
    Matcher words = HOST_AND_DEVICE.matcher(listing.node().description);
    Optional<Matcher> named = Optional.of(words).filter(Matcher::matches);
    return new AdapterPort(
        listing.portGuid(),
        listing.node().description,
        listing.own().port(),
        named
            .map(both -> HostNames.shortName(both.group(1)))
            .filter(host -> !DEFAULT_HOSTS.contains(host)),
        named.map(both -> both.group(2)));
  }

  /** Ports that claim to be the same one are on several machines, and none can be believed. */
  private static List<HostCable> withoutSharedNames(List<HostCable> cables) {
    Function<AdapterPort, List<Object>> claim = port -> List.of(port.host(), port.label());
    Multiset<List<Object>> claims =
        HashMultiset.create(Lists.transform(cables, cable -> claim.apply(cable.adapter())));
    return cables.stream()
        .map(
            cable -> {
              AdapterPort port = cable.adapter();
              return claims.count(claim.apply(port)) == 1
                  ? cable
                  : cable.with(port.on(Optional.empty(), port.device()));
            })
        .toList();
  }
}
