package io.topoplan.json.internal;

import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.model.Cabling;
import io.topoplan.model.Cabling.AdapterPort;
import io.topoplan.model.Cabling.HostCable;
import io.topoplan.model.Cabling.Rate;
import io.topoplan.model.Cabling.Speed;
import io.topoplan.model.Cabling.SwitchCable;
import io.topoplan.model.Cabling.SwitchPort;
import io.topoplan.model.GpuFabric;
import io.topoplan.model.Network;
import io.topoplan.model.Network.Switch;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.network.NetworkLayout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The parts of the stored formats that say how hosts join their networks. An instance reads cables.
 */
public final class NetworkCodec {
  private final Map<String, Switch> switches = new HashMap<>();
  private final List<HostCable> hostCables = new ArrayList<>();
  private final List<SwitchCable> switchCables = new ArrayList<>();
  private Optional<Cabling> withoutCables = Optional.empty();

  /** Returns a network as {@code topoplan/network/1}, which is only written. */
  public static String write(Network network) {
    NetworkLayout layout = new NetworkLayout(network);
    JsonObject json =
        new JsonObject()
            .put("schema", "topoplan/network/1")
            .put("hosts", network.hosts())
            .put(
                "groups",
                layout.groups(),
                group ->
                    new JsonObject()
                        .put("name", group.name())
                        .put("leaves", group.leaves(), Switch::name)
                        .put("hosts", group.hosts())
                        .put("otherHosts", group.otherHosts()))
            .put("storageLeaves", layout.storageLeaves(), Switch::name)
            .put(
                "switches",
                network.switches(),
                device ->
                    new JsonObject()
                        .put("name", device.name())
                        .put("level", layout.level(device))
                        .put("hosts", network.hostsOn(device))
                        .put("below", network.switchesBelow(device), Switch::name));
    network.cabling().ifPresent(cabling -> put(cabling, json));
    return json.toDocument();
  }

  static void put(Cabling cabling, JsonObject json) {
    json.put(
            "fabric",
            new JsonObject()
                .put("source", cabling.source())
                .put("aggregationNodes", cabling.aggregationNodes())
                .put(
                    "switches",
                    List.copyOf(cabling.switches().entrySet()),
                    each ->
                        new JsonObject()
                            .put("name", each.getKey().name())
                            .put("guid", guid(each.getValue()))))
        .put("hostCables", Lists.transform(cabling.hostCables(), NetworkCodec::write))
        .put("switchCables", Lists.transform(cabling.switchCables(), NetworkCodec::write));
  }

  /** Takes the field {@code fabric}, or one element of the arrays after it. */
  void take(String field, JsonValue json) throws InputException {
    switch (field) {
      case "hostCables" -> hostCables.add(hostCable(json));
      case "switchCables" -> switchCables.add(switchCable(json));
      default -> {
        Map<Switch, Long> guids = new LinkedHashMap<>();
        for (JsonValue each : json.get("switches").list(same -> same)) {
          guids.put(
              switches.computeIfAbsent(each.get("name").string(), name -> new Switch(name, false)),
              guid(each.get("guid")));
        }
        withoutCables =
            Optional.of(
                new Cabling(
                    json.get("source").string(),
                    guids,
                    List.of(),
                    List.of(),
                    Ints.saturatedCast(json.get("aggregationNodes").wholeNumber()),
                    Set.of()));
      }
    }
  }

  Optional<Cabling> result() {
    return withoutCables.map(
        known ->
            new Cabling(
                known.source(),
                known.switches(),
                hostCables,
                switchCables,
                known.aggregationNodes(),
                Set.of()));
  }

  static JsonObject fabric(GpuFabric fabric) {
    return new JsonObject()
        .put("state", fabric.state())
        .put("clique", fabric.clique())
        .put("faults", fabric.faults());
  }

  static GpuFabric fabric(JsonValue json) throws InputException {
    return new GpuFabric(
        json.get("state").constant(GpuFabric.State.class),
        json.get("clique").optional(JsonValue::string),
        json.get("faults").list(JsonValue::string));
  }

  static List<JsonObject> portGuids(Topology node) {
    return node.portGuids().entrySet().stream()
        .map(port -> new JsonObject().put("guid", guid(port.getKey())).put("nic", port.getValue()))
        .toList();
  }

  static Map<Long, String> portGuids(JsonValue json) throws InputException {
    Map<Long, String> nics = new HashMap<>();
    for (JsonValue port : json.list(each -> each)) {
      nics.put(guid(port.get("guid")), port.get("nic").string());
    }
    return nics;
  }

  private static String guid(long guid) {
    return "0x%016x".formatted(guid);
  }

  private static long guid(JsonValue json) throws InputException {
    if (!json.string().matches("0x\\p{XDigit}{16}")) {
      throw json.error("is not a GUID: 0x and 16 hexadecimal digits");
    }
    return Long.parseUnsignedLong(json.string().substring("0x".length()), 16);
  }

  private static JsonObject write(HostCable cable) {
    AdapterPort port = cable.adapter();
    return end(cable.end(), cable.rate(), cable.line())
        .put("guid", guid(port.guid()))
        .put("description", port.description())
        .put("adapterPort", port.number())
        .put("host", port.host())
        .put("device", port.device());
  }

  private static JsonObject write(SwitchCable cable) {
    return end(cable.one(), cable.rate(), cable.line())
        .put("otherSwitch", cable.other().device().name())
        .put("otherPort", cable.other().number());
  }

  private static JsonObject end(SwitchPort end, Optional<Rate> rate, int line) {
    return new JsonObject()
        .put("switch", end.device().name())
        .put("port", end.number())
        .put("lanes", rate.map(Rate::lanes))
        .put("speed", rate.map(Rate::speed))
        .put("line", line);
  }

  private HostCable hostCable(JsonValue json) throws InputException {
    return new HostCable(
        new AdapterPort(
            guid(json.get("guid")),
            json.get("description").string(),
            json.get("adapterPort").index(),
            json.get("host").optional(JsonValue::string),
            json.get("device").optional(JsonValue::string)),
        end(json.get("switch"), json.get("port")),
        rate(json),
        Ints.saturatedCast(json.get("line").wholeNumber()));
  }

  private SwitchCable switchCable(JsonValue json) throws InputException {
    return new SwitchCable(
        end(json.get("switch"), json.get("port")),
        end(json.get("otherSwitch"), json.get("otherPort")),
        rate(json),
        Ints.saturatedCast(json.get("line").wholeNumber()));
  }

  private SwitchPort end(JsonValue name, JsonValue port) throws InputException {
    Switch device = switches.get(name.string());
    if (device == null) {
      throw name.error("is not among the switches");
    }
    return new SwitchPort(device, port.index());
  }

  private static Optional<Rate> rate(JsonValue json) throws InputException {
    return json.get("speed")
        .optional(speed -> new Rate(json.get("lanes").index(), speed.constant(Speed.class)));
  }
}
