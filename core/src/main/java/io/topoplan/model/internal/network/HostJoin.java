package io.topoplan.model.internal.network;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.MultimapBuilder;
import com.google.common.collect.Multiset;
import com.google.common.collect.Sets;
import io.topoplan.model.Cabling;
import io.topoplan.model.Cabling.AdapterPort;
import io.topoplan.model.Cabling.HostCable;
import io.topoplan.model.GpuFabric;
import io.topoplan.model.Network;
import io.topoplan.model.Network.Switch;
import io.topoplan.model.Nic;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostNames;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.model.internal.Locality;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Adds to a network what is known of its hosts from their own topologies. */
public final class HostJoin {
  private static final Pattern NUMBERED_ADAPTER = Pattern.compile("HCA-([1-9]|10)");

  private record Owner(String host, String device) {}

  private final Map<String, Topology> nodes;
  private final ListMultimap<Long, Owner> byGuid = ArrayListMultimap.create();
  private final Map<String, String> byShortName = new HashMap<>();
  private final IdentityHashMap<List<Nic>, Set<String>> nicsOfGpus = new IdentityHashMap<>();

  private HostJoin(Set<String> hosts, Map<String, Topology> nodes) {
    this.nodes = nodes;
    hosts.forEach(host -> byShortName.put(key(host), host));
    nodes.forEach(
        (host, node) ->
            node.portGuids().forEach((guid, device) -> byGuid.put(guid, new Owner(host, device))));
  }

  /**
   * Returns the network with its ports named by these hosts, by GUID or else by description, and
   * with a block for each NVLink domain of several hosts, unless it has blocks already.
   *
   * @param nodes the topologies of any of the hosts
   */
  public static Network of(Network network, Set<String> hosts, Map<String, Topology> nodes) {
    Network joined =
        network
            .cabling()
            .map(cabling -> new HostJoin(hosts, nodes).join(cabling))
            .map(Network::of)
            .orElse(network);
    Map<Switch, List<String>> blocks =
        network.blocks().isEmpty() ? blocks(nodes) : network.blocks();
    return joined.withBlocks(blocks);
  }

  /** Returns the hosts of each NVLink clique, if any has several. */
  public static Map<Switch, List<String>> blocks(Map<String, Topology> nodes) {
    ListMultimap<String, String> hosts = MultimapBuilder.linkedHashKeys().arrayListValues().build();
    for (String host :
        ImmutableList.sortedCopyOf(
            HostNames.ORDER, Maps.filterValues(nodes, node -> clique(node).isPresent()).keySet())) {
      hosts.put(clique(requireNonNull(nodes.get(host))).orElseThrow(), host);
    }
    Map<Switch, List<String>> blocks = new LinkedHashMap<>();
    if (hosts.size() > hosts.keySet().size()) {
      hosts
          .keySet()
          .forEach(
              clique ->
                  blocks.put(new Switch("block" + (blocks.size() + 1), true), hosts.get(clique)));
    }
    return blocks;
  }

  /** Returns the NVLink clique that most of a node's GPUs are in. */
  public static Optional<String> clique(Topology node) {
    return Majority.commonest(
        node.gpus().stream().flatMap(gpu -> gpu.fabric().flatMap(GpuFabric::clique).stream()));
  }

  private static String key(String host) {
    return Ascii.toLowerCase(HostNames.shortName(host));
  }

  private Cabling join(Cabling cabling) {
    Multiset<List<Object>> claims =
        HashMultiset.create(Lists.transform(cabling.hostCables(), cable -> claim(cable.adapter())));
    List<HostCable> cables =
        cabling.hostCables().stream()
            .map(
                cable ->
                    cable.with(
                        named(
                            cable.adapter(),
                            claims.count(claim(cable.adapter())) == 1
                                || cable.adapter().device().isEmpty())))
            .toList();
    Multiset<Switch> forGpus = HashMultiset.create();
    Multiset<Switch> forOthers = HashMultiset.create();
    for (HostCable cable : cables) {
      servesGpus(cable.adapter())
          .ifPresent(serves -> (serves ? forGpus : forOthers).add(cable.end().device()));
    }
    // If no GPU's NIC is in this subnet at all, the subnet is still all that is known of the hosts.
    Set<Switch> storage =
        Sets.filter(
            forOthers.elementSet(),
            leaf -> !forGpus.isEmpty() && forOthers.count(leaf) > 2 * forGpus.count(leaf));
    return new Cabling(
        cabling.source(),
        cabling.switches(),
        cables,
        cabling.switchCables(),
        cabling.aggregationNodes(),
        storage);
  }

  private static List<Object> claim(AdapterPort port) {
    return List.of(port.description(), port.number());
  }

  private AdapterPort named(AdapterPort port, boolean isCredible) {
    if (byGuid.get(port.guid()).size() == 1) {
      Owner owner = byGuid.get(port.guid()).get(0);
      return port.on(Optional.of(owner.host), Optional.of(owner.device));
    }
    String word = Splitter.on(' ').split(port.description()).iterator().next();
    Optional<String> host =
        Optional.ofNullable(byShortName.get(key(word))).filter(known -> isCredible).or(port::host);
    Optional<Topology> node = host.map(nodes::get);
    return port.on(
        host, port.device().map(device -> node.map(own -> nicName(own, device)).orElse(device)));
  }

  /**
   * Translates {@code HCA-1} to a NIC's name. MLNX_OFED counts the devices in the order of {@code
   * ls}, which is that of their numbers up to the tenth.
   */
  private static String nicName(Topology node, String device) {
    Matcher numbered = NUMBERED_ADAPTER.matcher(device);
    if (!numbered.matches()) {
      return device;
    }
    List<String> names =
        node.nics().stream()
            .filter(Nic::rdma)
            .flatMap(nic -> nic.name().stream())
            .sorted()
            .toList();
    int index = Integer.parseInt(numbered.group(1)) - 1;
    boolean certain =
        index < names.size()
            && IntStream.range(0, names.size()).allMatch(i -> names.get(i).endsWith("_" + i));
    return certain ? names.get(index) : device;
  }

  /** Returns whether a port's NIC is the nearest to some GPU, if its host's topology has it. */
  private Optional<Boolean> servesGpus(AdapterPort port) {
    Topology node = port.host().map(nodes::get).orElse(null);
    if (node == null
        || node.gpus().isEmpty()
        || node.nics().stream().noneMatch(nic -> nic.name().equals(port.device()))) {
      return Optional.empty();
    }
    return Optional.of(
        nicsOfGpus
            .computeIfAbsent(node.nics(), unused -> nearestNics(node))
            .contains(port.device().orElse("")));
  }

  private static Set<String> nearestNics(Topology node) {
    List<Nic> nics = node.nics().stream().filter(Nic::rdma).toList();
    return node.gpuIds().stream()
        .flatMap(
            gpu ->
                Locality.nearestNics(node, gpu, nics, path -> -LinkRates.nicTier(path.pathClass()))
                    .stream())
        .map(Nic::label)
        .collect(toSet());
  }
}
