package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.auto.value.AutoValue;

/** An edge of the graph: a physical connection, or several parallel ones. */
@AutoValue
public abstract class Link {
  /** What a link is made of. */
  public enum Kind {
    /** NVLink, to a GPU, an NVSwitch or a CPU. */
    NVLINK,
    /** AMD's Infinity Fabric. */
    XGMI,
    /** The bus between the two dies of one Ascend package. */
    SIO,
    /** Huawei's link between Ascend NPUs. */
    HCCS,
    /** Another vendor's own link between GPUs. */
    VENDOR_LINK,
    /** PCI Express. To a NUMA node, it stands for all of the way that is not known. */
    PCIE,
    /** From a host bridge to its NUMA node, inside the CPU. */
    HOST,
    /** Between NUMA nodes: UPI, xGMI or a CPU's own mesh. */
    SMP;

    /** Returns whether this is a GPU vendor's own interconnect. */
    public boolean isFabric() {
      return compareTo(PCIE) < 0;
    }
  }

  Link() {}

  /** Returns a healthy link with these values. */
  public static Link of(
      Vertex a,
      Vertex b,
      Kind kind,
      int count,
      double gigabytesPerSecond,
      boolean bandwidthAssumed) {
    checkArgument(!a.equals(b), "a link needs two ends, not %s twice", a);
    checkArgument(count > 0, "link count must be positive: %s", count);
    checkArgument(
        gigabytesPerSecond > 0 && Double.isFinite(gigabytesPerSecond),
        "bandwidth must be positive: %s",
        gigabytesPerSecond);
    return new AutoValue_Link(a, b, kind, count, gigabytesPerSecond, bandwidthAssumed, false, 100);
  }

  /** Returns one end; on PCIe, the one farther from the CPUs. */
  public abstract Vertex a();

  /** Returns the other end. */
  public abstract Vertex b();

  /** Returns what it is made of. */
  public abstract Kind kind();

  /** Returns how many parallel links it stands for. */
  public abstract int count();

  /** Returns the bandwidth of them all in one direction: nominal, unless it was measured. */
  public abstract double gigabytesPerSecond();

  /** Returns whether that rests on a link generation that was not read. */
  public abstract boolean bandwidthAssumed();

  /** Returns whether that was measured, as by nvbandwidth. */
  public abstract boolean bandwidthMeasured();

  /** Returns the share of its lanes that are in use; below 100 when it is degraded. */
  public abstract int healthPercent();

  /** Returns the same link with this share of its lanes in use. */
  public final Link withHealth(int percent) {
    return new AutoValue_Link(
        a(),
        b(),
        kind(),
        count(),
        gigabytesPerSecond(),
        bandwidthAssumed(),
        bandwidthMeasured(),
        percent);
  }

  /** Returns the same link with a measured bandwidth. */
  public final Link withMeasured(double bandwidth) {
    Link checked = of(a(), b(), kind(), count(), bandwidth, false);
    return new AutoValue_Link(
        a(), b(), kind(), count(), checked.gigabytesPerSecond(), false, true, healthPercent());
  }

  /** Returns the same link with another far end. */
  public final Link leadingTo(Vertex end) {
    return new AutoValue_Link(
        a(),
        end,
        kind(),
        count(),
        gigabytesPerSecond(),
        bandwidthAssumed(),
        bandwidthMeasured(),
        healthPercent());
  }

  /** Returns whether no source showed it, and only the path classes imply it. */
  public final boolean inferred() {
    return Junction.isInferred(a()) || Junction.isInferred(b());
  }

  /** Returns the edge's weight in the graph: the milliseconds that one gigabyte takes. */
  public final double cost() {
    return 1000 / gigabytesPerSecond();
  }
}
