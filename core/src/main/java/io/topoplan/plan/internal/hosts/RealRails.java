package io.topoplan.plan.internal.hosts;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.topoplan.model.Assumption;
import io.topoplan.model.Cabling.HostCable;
import io.topoplan.model.Cabling.Rate;
import io.topoplan.model.GpuId;
import io.topoplan.model.LeafGroup;
import io.topoplan.model.Network;
import io.topoplan.model.Nic;
import io.topoplan.model.Port;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostKind;
import io.topoplan.model.internal.network.NetworkLayout;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.model.internal.network.Rails;
import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.PathWeights;
import io.topoplan.plan.internal.node.NicAssignment;
import io.topoplan.plan.internal.node.NodeLayout;
import io.topoplan.plan.internal.node.NodeModel;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * What a fabric's cables mean for the hosts of a cluster: which NICs serve GPUs and at what rate,
 * and which GPUs are on which rails where cables are swapped. Hosts are known by their positions.
 */
public final class RealRails {
  /** The Gb/s of a host's NICs by name; 0 for one that is not to be used. */
  private record Adapters(HostKind kind, Map<String, Double> rates) {}

  private final List<Topology> nodes;
  private final BitSet miscabled = new BitSet();

  /** For each host with swapped cables, the GPU that is on the rail which a GPU has elsewhere. */
  private final Map<Integer, Map<GpuId, GpuId>> substitutes = new HashMap<>();

  public RealRails(Network network, List<String> names, List<Topology> hosts) {
    nodes = network.cabling().isEmpty() ? hosts : new ArrayList<>(hosts);
    if (network.cabling().isEmpty()) {
      return;
    }
    NetworkLayout layout = new NetworkLayout(network);
    Map<String, Integer> positions = NetworkTree.positions(names);
    Map<Adapters, Topology> known = new HashMap<>();
    for (LeafGroup group : layout.groups()) {
      Rails rails = new Rails(layout, group);
      for (String host : Iterables.filter(group.hosts(), positions::containsKey)) {
        int position = requireNonNull(positions.get(host));
        List<Rails.Misplaced> misplaced = rails.misplaced(host);
        Adapters adapters =
            new Adapters(
                HostKind.of(hosts.get(position)),
                rates(host, hosts.get(position), layout, rails, misplaced));
        nodes.set(position, known.computeIfAbsent(adapters, RealRails::apply));
        miscabled.set(position, !misplaced.isEmpty());
        findSubstitutes(position, misplaced, rails);
      }
    }
  }

  /** A NIC that the fabric does not show has no cable, unless the host says that it is up. */
  private static Map<String, Double> rates(
      String host,
      Topology node,
      NetworkLayout layout,
      Rails rails,
      List<Rails.Misplaced> misplaced) {
    Map<String, Double> rates = new HashMap<>();
    Set<String> shown =
        layout.hostCables(host).stream()
            .filter(cable -> rails.isRail(cable.end().device()))
            .map(cable -> cable.adapter().device().orElse(""))
            .collect(toSet());
    if (Lists.transform(node.nics(), Nic::label).containsAll(shown)) {
      node.nics().stream()
          .filter(nic -> nic.ports().stream().allMatch(port -> port.active().isEmpty()))
          .forEach(nic -> rates.put(nic.label(), 0.0));
      for (Rails.Missing port : rails.missing(host)) {
        port.label()
            .ifPresent(
                label ->
                    rates.compute(label, (unused, old) -> port.unnamed().isPresent() ? null : 0.0));
      }
      layout.hostCables(host).forEach(cable -> cable.adapter().device().ifPresent(rates::remove));
    }
    Map<HostCable, Rails.Misplaced> byCable = Maps.uniqueIndex(misplaced, Rails.Misplaced::cable);
    for (HostCable cable : layout.hostCables(host)) {
      Rails.Misplaced wrong = byCable.get(cable);
      boolean servesGpus =
          wrong == null
              ? rails.isRail(cable.end().device())
              : wrong.rightLeaf().map(rails::isRail).orElse(true);
      Optional<Double> rate =
          servesGpus ? cable.rate().map(Rate::gigabitsPerSecond) : Optional.of(0.0);
      cable
          .adapter()
          .device()
          .ifPresent(
              device -> rate.ifPresent(gigabits -> rates.merge(device, gigabits, Double::sum)));
    }
    return rates;
  }

  private static Topology apply(Adapters adapters) {
    Topology node = adapters.kind.node();
    List<Nic> nics = new ArrayList<>();
    for (Nic nic : node.nics()) {
      Double rate = adapters.rates.get(nic.label());
      nics.add(
          rate == null || nic.down()
              ? nic
              : nic.toBuilder()
                  .ports(
                      List.of(
                          Port.of(
                              nic.label(),
                              1,
                              Optional.of(Port.LinkLayer.INFINIBAND),
                              Optional.of(rate > 0),
                              Optional.of(rate).filter(known -> known > 0))))
                  .build());
    }
    Predicate<Assumption> isSettled =
        assumption ->
            assumption.fact() == Assumption.Fact.NIC_STATE
                && nics.stream().noneMatch(nic -> nic.ports().isEmpty());
    return nics.equals(node.nics()) || nics.stream().allMatch(Nic::down)
        ? node
        : node.toBuilder()
            .nics(nics)
            .assumptions(node.assumptions().stream().filter(isSettled.negate()).toList())
            .build();
  }

  private void findSubstitutes(int host, List<Rails.Misplaced> misplaced, Rails rails) {
    if (misplaced.isEmpty()) {
      return;
    }
    Topology node = nodes.get(host);
    NicAssignment usual = NodeModel.of(node, PathWeights.standard()).nics;
    Map<String, GpuId> gpuOfNic = new HashMap<>();
    for (int gpu = 0; gpu < node.gpus().size(); gpu++) {
      for (String nic : usual.usualOf(gpu)) {
        gpuOfNic.putIfAbsent(nic, node.gpuIds().get(gpu));
      }
    }
    Map<GpuId, GpuId> moves = new HashMap<>();
    for (Rails.Misplaced each : misplaced) {
      GpuId here = gpuOfNic.get(each.cable().adapter().label());
      rails.labelsOn(each.cable().end().device()).stream()
          .map(gpuOfNic::get)
          .filter(gpu -> gpu != null && here != null)
          .findFirst()
          .ifPresent(gpu -> moves.put(gpu, requireNonNull(here)));
    }
    if (!moves.isEmpty() && moves.keySet().equals(Set.copyOf(moves.values()))) {
      substitutes.put(host, moves);
    }
  }

  /** Returns a host's topology with its NICs as the fabric shows them. Like hosts share one. */
  public Topology node(int host) {
    return nodes.get(host);
  }

  boolean isMiscabled(int host) {
    return miscabled.get(host);
  }

  private List<GpuId> onSameRails(int host, List<GpuId> gpus) {
    Map<GpuId, GpuId> moves = substitutes.getOrDefault(host, Map.of());
    return gpus.stream().map(gpu -> moves.getOrDefault(gpu, gpu)).toList();
  }

  /** Gives each host with swapped cables the GPUs that are on the job's rails, if they are free. */
  public List<HostAllocation> align(List<HostAllocation> parts, List<HostCapacity> free) {
    HostAllocation model =
        parts.stream().filter(part -> !isMiscabled(part.host())).findFirst().orElse(null);
    if (substitutes.isEmpty()
        || model == null
        || model.capacity().ranksThatFit() < model.ranks()
        || !model.capacity().job.wantsWholeGpus()) {
      return parts;
    }
    List<GpuId> usual = model.capacity().choice(model.ranks()).gpus();
    return parts.stream()
        .map(
            part -> {
              if (!substitutes.containsKey(part.host()) || part.ranks() != model.ranks()) {
                return part;
              }
              HostCapacity limited =
                  free.get(part.host()).limitedTo(onSameRails(part.host(), usual));
              return limited.ranksThatFit() >= part.ranks()
                      && limited.select(part.ranks()) instanceof GpuChoice
                  ? new HostAllocation(part.host(), limited, part.ranks())
                  : part;
            })
        .toList();
  }

  /**
   * Exchanges the ranks of each such host, so that a local rank is on one rail throughout the job.
   *
   * @param keepsNeighbours whether ranks were mapped onto the links between the host's GPUs
   */
  public int[] reorder(List<PlannedHost> parts, int[] rankInSlot, boolean keepsNeighbours) {
    PlannedHost model =
        parts.stream().filter(part -> !isMiscabled(part.host())).findFirst().orElse(null);
    int[] ranks = substitutes.isEmpty() ? rankInSlot : rankInSlot.clone();
    for (PlannedHost part : parts) {
      if (model != null
          && substitutes.containsKey(part.host())
          && (!keepsNeighbours || part.capacity().node.bandwidth.canJoinBlock())) {
        List<List<GpuId>> own = Lists.transform(part.layout().slots, NodeLayout.Slot::gpus);
        List<Integer> slots =
            model.layout().slots.stream()
                .map(slot -> own.indexOf(onSameRails(part.host(), slot.gpus())))
                .distinct()
                .toList();
        for (int i = 0;
            i < slots.size() && slots.size() == own.size() && !slots.contains(-1);
            i++) {
          ranks[part.firstSlot() + slots.get(i)] = rankInSlot[part.firstSlot() + i];
        }
      }
    }
    return ranks;
  }

  /** Says which of a job's hosts are miscabled, if any is. */
  public Optional<String> reason(List<PlannedHost> parts, List<String> names) {
    List<String> hosts =
        parts.stream()
            .filter(part -> isMiscabled(part.host()))
            .map(part -> names.get(part.host()))
            .toList();
    return hosts.isEmpty() || parts.size() == 1
        ? Optional.empty()
        : Optional.of(
            hosts.get(0)
                + (hosts.size() == 1 ? " has" : " and " + (hosts.size() - 1) + " more have")
                + " cables on the wrong rails. Ranks follow the cables where they can, but NCCL"
                + " pairs NICs by their order; `topoplan audit --switches` names the cables to"
                + " move.");
  }
}
