package io.topoplan;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Iterables;
import io.topoplan.input.InputException;
import io.topoplan.model.Network;
import io.topoplan.read.NetworkReader;
import java.io.ByteArrayInputStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** An invented fabric, which can be miscabled and then listed as ibnetdiscover lists one. */
public final class Fabrics {
  private record End(Device device, int port) {}

  private record Cable(End far, String rate) {}

  private static final class Device {
    final long guid;
    final boolean isSwitch;
    final SortedMap<Integer, Cable> ports = new TreeMap<>();
    String description;

    Device(long guid, boolean isSwitch, String description) {
      this.guid = guid;
      this.isSwitch = isSwitch;
      this.description = description;
    }

    String id() {
      return (isSwitch ? "\"S-%016x\"" : "\"H-%016x\"").formatted(guid);
    }
  }

  private final Map<String, Device> devices = new LinkedHashMap<>();

  /**
   * Returns groups of hosts gpu01 and so on, with a leaf gN-rM for each rail, whose uplinks go to
   * the spines in turn. A host is on the same port of all its leaves.
   */
  public static Fabrics rails(int groups, int hostsEach, int rails, int spines, int uplinks) {
    Fabrics fabric = new Fabrics();
    for (int group = 0; group < groups; group++) {
      for (int rail = 0; rail < rails; rail++) {
        String leaf = "g" + (group + 1) + "-r" + rail;
        for (int host = 0; host < hostsEach; host++) {
          fabric.plug(host(group * hostsEach + host) + " mlx5_" + rail, leaf);
        }
        for (int uplink = 0; uplink < uplinks; uplink++) {
          fabric.plug(leaf, "spine" + (uplink % spines + 1));
        }
      }
    }
    return fabric;
  }

  /** Returns a fabric in three levels, with 8 rails, 25 hosts in a group and 250 in a pod. */
  public static Fabrics large(int hosts) {
    Fabrics fabric = new Fabrics();
    for (int host = 0; host < hosts; host++) {
      for (int rail = 0; rail < 8; rail++) {
        String leaf = "g" + host / 25 + "-r" + rail;
        fabric.plug(host(host) + " mlx5_" + rail, leaf);
        fabric.plug(leaf, "p" + host / 250 + "-r" + rail + "-s" + host % 5);
        if (host % 5 == host / 5 % 5) {
          fabric.plug(
              "p" + host / 250 + "-r" + rail + "-s" + host % 5,
              "core" + (rail * 5 + host % 5) + "-" + host / 25 % 10);
        }
      }
    }
    return fabric;
  }

  public static String host(int number) {
    return "gpu%02d".formatted(number + 1);
  }

  /** A name with a space in it is an adapter's description, and any other a switch's name. */
  private Device device(String name) {
    boolean isSwitch = !name.contains(" ");
    return devices.computeIfAbsent(
        name,
        unused ->
            new Device(
                0x0002c90300000000L + 16L * devices.size(),
                isSwitch,
                isSwitch ? "MF0;" + name + ":MQM8700/U1" : name));
  }

  private End freePort(String name) {
    Device device = device(name);
    return new End(device, device.ports.isEmpty() ? 1 : device.ports.lastKey() + 1);
  }

  public Fabrics plug(String one, String other) {
    return join(freePort(one), freePort(other), "4xHDR");
  }

  private Fabrics join(End one, End other, String rate) {
    one.device.ports.put(one.port, new Cable(other, rate));
    other.device.ports.put(other.port, new Cable(one, rate));
    return this;
  }

  public Fabrics pull(String name, int port) {
    End far = device(name).ports.remove(port).far;
    far.device.ports.remove(far.port);
    return this;
  }

  /** Takes every cable out of a switch. */
  public Fabrics turnOff(String name) {
    List.copyOf(device(name).ports.keySet()).forEach(port -> pull(name, port));
    return this;
  }

  public Fabrics swap(String adapter, String other) {
    End far = device(adapter).ports.get(1).far;
    join(new End(device(adapter), 1), device(other).ports.get(1).far, "4xHDR");
    return join(new End(device(other), 1), far, "4xHDR");
  }

  public Fabrics rate(String name, int port, String rate) {
    return join(new End(device(name), port), device(name).ports.get(port).far, rate);
  }

  public Fabrics describe(String name, String description) {
    device(name).description = description;
    return this;
  }

  public long guid(String adapter) {
    return device(adapter).guid;
  }

  public String text() {
    StringBuilder text = new StringBuilder("#\n# Topology file: invented\n#\n");
    for (Device device : Iterables.filter(devices.values(), each -> !each.ports.isEmpty())) {
      text.append(
          "\nvendid=0x2c9\n%s\t%s %s\t\t# \"%s\"\n"
              .formatted(
                  device.isSwitch ? "Switch" : "Ca",
                  device.ports.lastKey(),
                  device.id(),
                  device.description));
      device.ports.forEach(
          (port, cable) ->
              text.append(
                  "["
                      + port
                      + "]\t"
                      + cable.far.device.id()
                      + "["
                      + cable.far.port
                      + "]\t\t# \""
                      + cable.far.device.description
                      + "\" lid 0 "
                      + cable.rate
                      + "\n"));
    }
    return text.toString();
  }

  public Network network() throws InputException {
    return read(text());
  }

  public static Network read(String text) throws InputException {
    return NetworkReader.read("fabric.txt", new ByteArrayInputStream(text.getBytes(UTF_8)));
  }
}
