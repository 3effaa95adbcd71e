package io.topoplan.model;

import com.google.auto.value.AutoValue;
import java.util.Optional;

/** A port of a NIC. */
@AutoValue
public abstract class Port {
  /** What a port speaks. */
  public enum LinkLayer {
    /** InfiniBand, and Omni-Path, which the kernel reports alike. */
    INFINIBAND,
    /** Ethernet; on an RDMA device, RoCE or iWARP. */
    ETHERNET
  }

  Port() {}

  /** Returns a port with these values. */
  public static Port of(
      String device,
      int number,
      Optional<LinkLayer> linkLayer,
      Optional<Boolean> active,
      Optional<Double> gigabitsPerSecond) {
    return new AutoValue_Port(device, number, linkLayer, active, gigabitsPerSecond);
  }

  /** Returns the RDMA device or network interface that it belongs to. */
  public abstract String device();

  /** Returns its number on that device, from 1. */
  public abstract int number();

  /** Returns its protocol. */
  public abstract Optional<LinkLayer> linkLayer();

  /** Returns whether the link is up. */
  public abstract Optional<Boolean> active();

  /** Returns the link's rate. */
  public abstract Optional<Double> gigabitsPerSecond();
}
