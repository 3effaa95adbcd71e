package io.topoplan.launch.internal.binding;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import io.topoplan.launch.LaunchOptions;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.Port;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.model.internal.Locality;
import io.topoplan.plan.Rank;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides which RDMA ports NCCL and UCX are told to use, if it is safe to tell them any. */
public final class NetworkPorts {
  /** A safe name or name:port. NCCL and UCX give meaning to commas, wildcards, = and ^. */
  public static final Pattern PORT = Pattern.compile("\\w[\\w.-]*(:\\d{1,3})?");

  /** NCCL reads no more entries than this. */
  private static final int MAX_PORTS = 32;

  /** The ports to use, as name or name:port, by the NIC's name. */
  private final Map<String, List<String>> ports = new LinkedHashMap<>();

  /** The link layer and rate of each network that those are on. */
  private final Set<List<Object>> fabrics = new HashSet<>();

  private @Nullable String note;

  NetworkPorts(Topology topology, Iterable<Rank> ranks, LaunchOptions options) {
    for (String port : options.nics()) {
      ports.computeIfAbsent(port.replaceFirst(":.*", ""), unused -> new ArrayList<>()).add(port);
    }
    if (ports.isEmpty()) {
      Set<String> planned = new HashSet<>();
      ranks.forEach(rank -> planned.addAll(rank.nics()));
      useActivePorts(
          Iterables.filter(topology.nics(), nic -> nic.rdma() && planned.contains(nic.label())));
      addEquallyNear(topology, ranks);
    }
    checkUsage(
        all().count() <= MAX_PORTS, "NCCL takes at most %s ports; name fewer NICs", MAX_PORTS);
  }

  /**
   * Uses these NICs' active ports, if all are known to be on one network. The nearest NIC may be
   * down, or serve storage, and only link layer and rate tell networks apart.
   */
  private void useActivePorts(Iterable<Nic> nics) {

    boolean allRead = true;
    for (Nic nic : nics) {
      List<Port> active = nic.ports().stream().filter(NetworkPorts::isUsable).toList();
      allRead &=
          !active.isEmpty() && active.stream().allMatch(port -> port.linkLayer().isPresent());
      active.forEach(port -> fabrics.add(fabricOf(port)));
      use(nic, active);
    }
    if (!allRead || fabrics.size() > 1) {
      ports.clear();
      String cause =
          allRead
              ? "the nearest NICs differ in link layer or rate"
              : "the state and link layer of the nearest NICs were not read";
      note =
          "NCCL_IB_HCA and UCX_NET_DEVICES are not set: "
              + cause
              + ". Name the fabric's NICs with --nics.";
    }
  }

  /**
   * Adds the other NICs of that network that are as near to a GPU. A plan gives each GPU one, but
   * NCCL uses all, and the prediction counts on that.
   */
  private void addEquallyNear(Topology topology, Iterable<Rank> ranks) {
    if (ports.isEmpty()) {
      return;
    }
    Set<GpuId> gpus = new TreeSet<>();
    ranks.forEach(rank -> gpus.addAll(rank.gpus()));
    for (GpuId gpu : gpus) {
      for (Nic nic :
          Locality.nearestNics(
              topology, gpu, topology.jobNics(), path -> 2 - LinkRates.nicTier(path.pathClass()))) {
        List<Port> active =
            nic.ports().stream()
                .filter(port -> isUsable(port) && fabrics.contains(fabricOf(port)))
                .toList();
        if (!active.isEmpty() && all().count() + active.size() <= MAX_PORTS) {
          use(nic, active);
        }
      }
    }
  }

  private void use(Nic nic, List<Port> active) {
    ports.put(
        nic.label(), active.stream().map(port -> port.device() + ":" + port.number()).toList());
  }

  private static List<Object> fabricOf(Port port) {
    return List.of(port.linkLayer(), port.gigabitsPerSecond());
  }

  private static boolean isUsable(Port port) {
    // A Slingshot NIC does RDMA but has only an interface, which neither variable can name.
    return port.active().orElse(false)
        && !port.device().startsWith("hsi")
        && PORT.matcher(port.device()).matches();
  }

  private Stream<String> all() {
    return ports.values().stream().flatMap(List::stream);
  }

  Map<String, String> variables(Rank rank) {
    if (ports.isEmpty()) {
      return Map.of();
    }
    List<String> own =
        rank.nics().stream().flatMap(nic -> ports.getOrDefault(nic, List.of()).stream()).toList();
    return ImmutableMap.of(
        // Without the leading =, mlx5_1 would also match mlx5_10.
        "NCCL_IB_HCA", all().collect(joining(",", "=", "")),
        "UCX_NET_DEVICES",
            (own.isEmpty() ? all() : own.stream())
                .map(port -> port.contains(":") ? port : port + ":1")
                .collect(joining(",")));
  }

  /** Returns why no port is named, if the user should be told. */
  Optional<String> note() {
    return Optional.ofNullable(note);
  }
}
