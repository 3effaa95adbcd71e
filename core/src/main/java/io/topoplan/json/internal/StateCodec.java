package io.topoplan.json.internal;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import com.google.common.collect.Lists;
import io.topoplan.input.InputException;
import io.topoplan.model.Cluster;
import io.topoplan.model.GpuId;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostKind;
import io.topoplan.plan.ClusterState;
import io.topoplan.plan.Outage;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import java.io.IOException;
import java.io.InputStream;
import java.io.Writer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Writes and reads {@code topoplan/state/1}, one host or job at a time. */
public final class StateCodec {
  private static final String SCHEMA = "topoplan/state/1";

  /** The fields in their order. Each needs those before it. */
  private static final List<String> FIELDS =
      List.of(
          "schema",
          "kinds",
          "hosts",
          "switches",
          "fabric",
          "hostCables",
          "switchCables",
          "jobs",
          "outages");

  private final List<Topology> kinds = new ArrayList<>();
  private final Cluster.Builder cluster = Cluster.builder();
  private final Network.Builder network = Network.builder();
  private final List<Network.Switch> switches = new ArrayList<>();
  private final NetworkCodec cabling = new NetworkCodec();

  /** Most ranks repeat these, and share them in a state that was never stored. */
  private final Interner<Rank> layouts = Interners.newStrongInterner();

  private @Nullable ClusterState state;
  private int reached = -1;

  private StateCodec() {}

  /** Writes a state, which nothing may change meanwhile. */
  public static void write(ClusterState state, Writer out) throws IOException {
    Cluster cluster = state.cluster();
    Map<HostKind, Integer> kinds = new LinkedHashMap<>();
    cluster
        .hosts()
        .forEach(host -> kinds.putIfAbsent(HostKind.of(cluster.topology(host)), kinds.size()));
    List<HostKind> inOrder = List.copyOf(kinds.keySet());
    Network network = cluster.network();
    Map<Network.Switch, Integer> numbers = new HashMap<>();
    // The cables say all that there is to say of a fabric's switches.
    List<Network.Switch> stored =
        network.cabling().isPresent() ? List.copyOf(network.blocks().keySet()) : network.switches();
    stored.forEach(each -> numbers.put(each, numbers.size()));
    JsonObject json =
        new JsonObject()
            .put("schema", SCHEMA)
            .put("kinds", inOrder, kind -> TopologyCodec.write(kind.node()))
            .put(
                "hosts",
                Lists.transform(
                    cluster.hosts(), host -> write(cluster.topology(host), inOrder, kinds)))
            .put(
                "switches",
                Lists.transform(
                    stored,
                    each ->
                        new JsonObject()
                            .put("name", each.name())
                            .put("block", each.block())
                            .put("hosts", network.hostsOn(each))
                            .put("below", network.switchesBelow(each), numbers::get)));
    network.cabling().ifPresent(known -> NetworkCodec.put(known, json));
    json.put(
            "jobs",
            Lists.transform(
                state.jobs(),
                job ->
                    new JsonObject()
                        .put("name", job)
                        .put("ranks", state.ranks(job), PlanCodec::write)))
        .put(
            "outages",
            state.outages(),
            each ->
                new JsonObject()
                    .put("host", each.host())
                    .put("gpu", each.gpu().map(GpuId::index))
                    .put("lost", each.lost()))
        .writeTo(out);
  }

  /** Writes a host as its kind and, if they are not those of the kind, its own GPUs and memory. */
  private static JsonObject write(
      Topology host, List<HostKind> kinds, Map<HostKind, Integer> numbers) {
    int number = requireNonNull(numbers.get(HostKind.of(host)));
    Topology kind = kinds.get(number).node();
    JsonObject json = new JsonObject().put("name", host.hostName()).put("kind", number);
    return host.gpus().equals(kind.gpus())
            && host.portGuids().equals(kind.portGuids())
            && host.memoryBytes().equals(kind.memoryBytes())
        ? json
        : json.put("memoryBytes", host.memoryBytes())
            .put("gpus", host.gpus(), TopologyCodec::gpu)
            .put("portGuids", NetworkCodec.portGuids(host));
  }

  public static ClusterState read(String source, InputStream in)
      throws InputException, IOException {
    StateCodec codec = new StateCodec();
    JsonValue.stream(source, in, codec::take);
    try {
      return codec.state();
    } catch (IllegalArgumentException e) {
      throw new InputException(source, "is no whole " + SCHEMA + ": " + e.getMessage());
    }
  }

  private ClusterState state() {
    if (state == null) {
      Network listed = network.build();
      Network whole =
          cabling
              .result()
              .map(known -> Network.of(known).withBlocks(listed.blocks()))
              .orElse(listed);
      state = ClusterState.of(cluster.network(whole).build());
    }
    return state;
  }

  private void take(String field, JsonValue json) throws InputException {
    int position = FIELDS.indexOf(field);
    if (position >= 0 && (position < reached || (reached < 0 && position > 0))) {
      throw json.error("is out of order; the fields are " + String.join(", ", FIELDS));
    }
    reached = Math.max(reached, position);
    switch (field) {
      case "schema" -> json.checkIsSchema(SCHEMA);
      case "kinds" -> kinds.add(TopologyCodec.read(json));
      case "hosts" -> readHost(json);
      case "switches" -> {
        Network.Switch device =
            new Network.Switch(json.get("name").string(), json.get("block").bool());
        network.add(
            device,
            json.get("hosts").list(JsonValue::string),
            json.get("below").list(number -> element(switches, number)));
        switches.add(device);
      }
      case "fabric", "hostCables", "switchCables" -> cabling.take(field, json);
      case "jobs" ->
          state()
              .allocate(
                  json.get("name").string(),
                  Plan.builder(json.get("ranks").list(this::readRank)).build());
      case "outages" -> readOutage(json);
      default -> {}
    }
  }

  private static <T> T element(List<T> list, JsonValue number) throws InputException {
    if (number.index() >= list.size()) {
      throw number.error("refers to nothing that came before it");
    }
    return list.get(number.index());
  }

  private void readHost(JsonValue json) throws InputException {
    String name = json.get("name").string();
    Topology node = element(kinds, json.get("kind"));
    if (json.get("gpus").isPresent()) {
      node =
          node.toBuilder()
              .gpus(json.get("gpus").list(TopologyCodec::gpu))
              .portGuids(NetworkCodec.portGuids(json.get("portGuids")))
              .memoryBytes(json.get("memoryBytes").orNull(JsonValue::wholeNumber))
              .build();
    }
    cluster.add(name, node.withHostName(name));
  }

  private Rank readRank(JsonValue json) throws InputException {
    Rank rank = PlanCodec.rank(json);
    Rank layout =
        layouts.intern(rank.toBuilder().node(null).gpuUuids(List.of()).migUuid(null).build());
    String host = state().cluster().topology(json.get("node").string()).hostName().orElseThrow();
    return layout.toBuilder()
        .node(host)
        .gpuUuids(rank.gpuUuids())
        .migUuid(rank.migUuid().orElse(null))
        .build();
  }

  private void readOutage(JsonValue json) throws InputException {
    String host = json.get("host").string();
    GpuId gpu = json.get("gpu").orNull(index -> new GpuId(index.index()));
    state().add(Outage.of(host, Optional.ofNullable(gpu), json.get("lost").bool()));
  }
}
