package io.topoplan.plan.internal.bandwidth;

import com.google.common.primitives.Ints;
import io.topoplan.model.CpuKind;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.GpuId;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.Nic;
import io.topoplan.model.NicId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import io.topoplan.model.internal.LinkRates;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * The capacity that all-reduce can use in each direction of each link, in MB/s. Arc {@code 2i}
 * leads from end {@code a} of a link, and arc {@code 2i + 1} back.
 */
final class Arcs {
  /** What an arc belongs to, in the order in which a bottleneck is best named. */
  enum Part {
    NIC,
    /** The rate that was measured between two GPUs. */
    MEASURED,
    BETWEEN_NUMA_NODES,
    UPLINK,
    SLOT,
    FABRIC,
    /** What other GPUs forward for one. */
    FORWARDED,
    /**
     * The uplink of an inferred switch that has one device, and so is as full as that one's slot.
     */
    IMPLIED
  }

  /** NCCL's figure for an interface that tells no rate, in Gb/s. */
  private static final double ASSUMED_ETHERNET = 10;

  /** NVLink-C2C between Grace and its GPU, in GB/s, at the share that NVLink delivers. */
  private static final double GRACE_TO_GPU = 360;

  private static final int PORTS_OF_A_CARD = 2;

  private final Topology node;
  private final Hardware hardware;
  private final Map<Link, Integer> firstArcs = new HashMap<>();
  private final List<Link> links = new ArrayList<>();
  private final List<Part> parts = new ArrayList<>();
  private final List<Integer> capacities = new ArrayList<>();

  Arcs(Topology node, Hardware hardware) {
    this.node = node;
    this.hardware = hardware;
  }

  /** Returns the arc that leaves one end of a link. */
  int from(Vertex end, Link link) {
    Integer first = firstArcs.get(link);
    if (first == null) {
      first = add(link, part(link), usable(link));
      firstArcs.put(link, first);
    }
    return link.a().equals(end) ? first : first + 1;
  }

  /** Adds the two arcs of a NIC's ports, and returns the one that leads to the network. */
  int addPorts(Nic nic, Link uplink) {
    double assumed = nic.rdma() ? 8 * hardware.nicRate(usable(uplink)) : ASSUMED_ETHERNET;
    return add(uplink, Part.NIC, gigabitsOf(nic).orElse(assumed) / 8);
  }

  /** Adds an arc that holds a pair's traffic to what was measured. */
  int addMeasured(Link nearest, double gigabytesPerSecond) {
    return add(nearest, Part.MEASURED, LinkRates.USABLE_OF_MEASURED * gigabytesPerSecond);
  }

  /** Adds an arc that holds all that others forward for a GPU to the rate of one of its links. */
  int addForwarding(Link first) {
    return add(first, Part.FORWARDED, usable(first) / first.count());
  }

  /** Raises the capacity of a link to that of another, since a measurement shows that it has it. */
  void raiseTo(int arc, int measured) {
    capacities.set(arc / 2, Math.max(capacity(arc), capacity(measured)));
  }

  /** Gives a link the capacity of another, in place of its nominal one. */
  void setTo(int arc, int measured) {
    capacities.set(arc / 2, capacity(measured));
  }

  /**
   * Adds the two arcs by which a NUMA node reaches all others, and returns the one that leaves it.
   */
  int addPort(Link first) {
    return add(first, Part.BETWEEN_NUMA_NODES, usable(first));
  }

  private int add(Link link, Part part, double gigabytesPerSecond) {
    links.add(link);
    parts.add(part);
    capacities.add(
        Ints.constrainToRange(
            Ints.saturatedCast(Math.round(1_000 * gigabytesPerSecond)), 1, 2_000_000));
    return 2 * (links.size() - 1);
  }

  Link link(int arc) {
    return links.get(arc / 2);
  }

  Part part(int arc) {
    return parts.get(arc / 2);
  }

  int capacity(int arc) {
    return capacities.get(arc / 2);
  }

  int[] capacities() {
    return IntStream.range(0, 2 * links.size()).map(this::capacity).toArray();
  }

  private Part part(Link link) {
    if (Junction.isInferred(link.a())
        && link.kind() == Link.Kind.PCIE
        && node.graph().degreeOf(link.a()) == 2) {
      return Part.IMPLIED;
    }
    return switch (link.kind()) {
      case SMP -> Part.BETWEEN_NUMA_NODES;
      case PCIE, HOST ->
          link.a() instanceof NicId
              ? Part.NIC
              : link.a() instanceof GpuId ? Part.SLOT : Part.UPLINK;
      default -> Part.FABRIC;
    };
  }

  /** Returns what all-reduce can use of a link, in GB/s. */
  double usable(Link link) {
    if (link.bandwidthMeasured()) {
      return LinkRates.USABLE_OF_MEASURED * link.gigabytesPerSecond();
    }
    return switch (link.kind()) {
      case NVLINK ->
          link.count() * LinkRates.usablePerLink(generation(link)) * speedOfNvlinks(link);
      case XGMI -> link.count() * LinkRates.usablePerLink(generation(link));
      case SMP -> betweenNumaNodes(link);
      case PCIE ->
          link.bandwidthAssumed()
              ? unreadPcie(link)
              : LinkRates.USABLE_OF_PCIE * link.gigabytesPerSecond();
      case SIO, HCCS, VENDOR_LINK, HOST -> link.gigabytesPerSecond();
    };
  }

  /**
   * On a Grace board, nvidia-smi shows every NIC as SYS wherever it is. Such a NIC is taken to
   * reach half of its slot's rate.
   */
  private double betweenNumaNodes(Link link) {
    return hardware.cpu() == CpuKind.ARM && Junction.is(Junction.Kind.UNNUMBERED_NUMA, link.b())
        ? LinkRates.USABLE_OF_PCIE * LinkRates.pcie(hardware.pcieGeneration(), 8)
        : LinkRates.usableBetweenNumaNodes(hardware.cpu());
  }

  /** Returns the links' speed as a share of their generation's, where it was read to differ. */
  private double speedOfNvlinks(Link link) {
    return Hardware.fits(generation(link), link)
        ? 1
        : link.gigabytesPerSecond() / link.count() / LinkRates.perLink(generation(link));
  }

  private GpuGeneration generation(Link link) {
    return link.a() instanceof GpuId gpu ? hardware.generationOf(node.gpu(gpu)) : hardware.gpu();
  }

  /** A switch's uplink is taken to be as fast as the fastest link below it, and a slot as x16. */
  private double unreadPcie(Link link) {
    double slot = LinkRates.USABLE_OF_PCIE * LinkRates.pcie(hardware.pcieGeneration(), 16);
    if (link.a() instanceof GpuId gpu
        && node.gpu(gpu).memoryNode().isPresent()
        && hardware.cpu() != CpuKind.POWER) {
      return GRACE_TO_GPU;
    }
    // Where a sandbox hides the NICs' slots, NCCL lists the ports of several cards as one device.
    if (link.a() instanceof NicId nic && node.nic(nic).ports().size() > PORTS_OF_A_CARD) {
      return Math.max(slot, gigabitsOf(node.nic(nic)).orElse(0.0) / 8);
    }
    return node.graph().edgesOf(link.a()).stream()
        .filter(below -> below.kind() == Link.Kind.PCIE && below.b().equals(link.a()))
        .mapToDouble(this::usable)
        .max()
        .orElse(slot);
  }

  /** Returns the sum of the rates of a NIC's ports that are not down, if any is known. */
  static Optional<Double> gigabitsOf(Nic nic) {
    return nic.ports().stream()
        .filter(port -> port.active().orElse(true))
        .flatMap(port -> port.gigabitsPerSecond().stream())
        .reduce(Double::sum);
  }
}
