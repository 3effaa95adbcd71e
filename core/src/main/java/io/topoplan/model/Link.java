package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

/**
 * An edge of the graph: a physical connection, or several parallel ones.
 *
 * @param a one end; the end farther from the CPUs, on PCIe
 * @param b the other end
 * @param kind what it is made of
 * @param count how many parallel links it stands for
 * @param gigabytesPerSecond the nominal bandwidth of them all, in one direction
 * @param bandwidthAssumed whether that rests on a link generation that was not read
 */
public record Link(
    Vertex a, Vertex b, Kind kind, int count, double gigabytesPerSecond, boolean bandwidthAssumed) {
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
    /** PCI Express. From a matrix alone, the whole way from a device to its NUMA node. */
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

  /** Checks that the link has two ends and carries something. */
  public Link {
    checkArgument(!a.equals(b), "a link needs two ends, not %s twice", a);
    checkArgument(count > 0, "link count must be positive: %s", count);
    checkArgument(
        gigabytesPerSecond > 0 && Double.isFinite(gigabytesPerSecond),
        "bandwidth must be positive: %s",
        gigabytesPerSecond);
  }

  /** Returns the edge's weight in the graph: the milliseconds that one gigabyte takes. */
  public double cost() {
    return 1000 / gigabytesPerSecond;
  }
}
