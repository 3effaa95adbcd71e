package io.topoplan.model;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The cables of one InfiniBand subnet, as its discovery tools list them. Immutable.
 *
 * @param source the file that the cables' lines are in
 * @param switches each switch, or each chip of a director, with its GUID
 * @param aggregationNodes how many adapters are part of a switch, for SHARP, and so have no cable
 * @param storageLeaves the leaves that are known to serve no GPU; others may be inferred
 */
public record Cabling(
    String source,
    Map<Network.Switch, Long> switches,
    List<HostCable> hostCables,
    List<SwitchCable> switchCables,
    int aggregationNodes,
    Set<Network.Switch> storageLeaves) {

  /** Copies the collections. */
  public Cabling {
    switches = ImmutableMap.copyOf(switches);
    hostCables = List.copyOf(hostCables);
    switchCables = List.copyOf(switchCables);
    storageLeaves = ImmutableSet.copyOf(storageLeaves);
  }

  /** A generation of InfiniBand. */
  public enum Speed {
    SDR(2),
    DDR(4),
    QDR(8),
    FDR10(10),
    FDR(13.64),
    EDR(25),
    HDR(50),
    NDR(100),
    XDR(200);

    private final double gigabitsPerLane;

    Speed(double gigabitsPerLane) {
      this.gigabitsPerLane = gigabitsPerLane;
    }
  }

  /** The width and speed at which a link runs. The slower of two is the lesser. */
  public record Rate(int lanes, Speed speed) implements Comparable<Rate> {
    /** Returns what the link carries in each direction, less its encoding. */
    public double gigabitsPerSecond() {
      return lanes * speed.gigabitsPerLane;
    }

    @Override
    public int compareTo(Rate other) {
      int order = Double.compare(gigabitsPerSecond(), other.gigabitsPerSecond());
      return order != 0 ? order : Integer.compare(lanes, other.lanes);
    }

    /** Returns the rate as ibnetdiscover writes it, such as {@code 4xHDR}. */
    @Override
    public String toString() {
      return lanes + "x" + speed;
    }
  }

  /** A numbered port of a switch. */
  public record SwitchPort(Network.Switch device, int number) {
    @Override
    public String toString() {
      return device.name() + " port " + number;
    }
  }

  /**
   * A port of a host's adapter.
   *
   * @param guid the port's, which is not always the adapter's
   * @param description what the adapter calls itself, such as {@code gpu01 mlx5_0}
   * @param host empty if neither its description nor its GUID tells
   * @param device the adapter's name on its host, such as {@code mlx5_0} or {@code HCA-1}
   */
  public record AdapterPort(
      long guid, String description, int number, Optional<String> host, Optional<String> device) {
    /** Returns what tells it from its host's other ports: {@code mlx5_0}, or {@code mlx4_0:2}. */
    public String label() {
      return device.orElse("port") + (number == 1 ? "" : ":" + number);
    }

    /** Returns the same port with other names for its host and adapter. */
    public AdapterPort on(Optional<String> otherHost, Optional<String> otherDevice) {
      return new AdapterPort(guid, description, number, otherHost, otherDevice);
    }
  }

  /** A cable from an adapter to a switch, with the line that lists it. */
  public record HostCable(AdapterPort adapter, SwitchPort end, Optional<Rate> rate, int line) {
    /** Returns the same cable, with more or less known of its adapter. */
    public HostCable with(AdapterPort other) {
      return new HostCable(other, end, rate, line);
    }
  }

  /** A cable between two switches, with the line that lists it. */
  public record SwitchCable(SwitchPort one, SwitchPort other, Optional<Rate> rate, int line) {
    /** Returns the same cable, with its ends exchanged. */
    public SwitchCable reversed() {
      return new SwitchCable(other, one, rate, line);
    }
  }
}
