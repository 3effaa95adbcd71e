package io.topoplan.model.internal;

import com.google.common.collect.ImmutableMap;
import io.topoplan.internal.Plurals;
import io.topoplan.model.Gpu;
import io.topoplan.model.NumaId;
import io.topoplan.model.Topology;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What nodes with the same hardware have in common. Unlike {@link HostKind}, which compares
 * everything that affects a plan, it compares what an operator would, and can say what differs.
 *
 * @param gpuModel the model of the first GPU that names one
 * @param aspects the value of each aspect that the node's sources show, ready to print
 */
public record HardwareProfile(Optional<String> gpuModel, Map<Aspect, String> aspects) {
  /** Firmware reserves a varying amount of memory, so sizes within this fraction are the same. */
  private static final double SAME_MEMORY = 0.03;

  /** One respect in which nodes are compared. */
  public enum Aspect {
    GPU_COUNT("number of GPUs"),
    GPU_LINKS("NVLinks of each GPU"),
    GPU_NUMA_NODES("NUMA node of each GPU"),
    GPU_PCIE_LINKS("PCIe lanes of each GPU"),
    VBIOS("VBIOS"),
    CPUS("CPUs"),
    MEMORY("memory"),
    NIC_COUNT("number of NICs that are up"),
    PORT_RATES("port rates in Gb/s");

    private final String label;

    Aspect(String label) {
      this.label = label;
    }

    public String label() {
      return label;
    }
  }

  public HardwareProfile {
    aspects = ImmutableMap.copyOf(aspects);
  }

  /** Returns a node's profile, with its memory rounded down to whole GiB. */
  public static HardwareProfile of(Topology node) {
    return of(node, node);
  }

  /** Returns a node's profile, with the memory size of a typical node if its own is within 3%. */
  public static HardwareProfile of(Topology node, Topology typical) {
    Map<Aspect, String> aspects = new EnumMap<>(Aspect.class);
    for (Aspect aspect : Aspect.values()) {
      List<String> values = values(aspect, node, typical).map(String::valueOf).toList();
      if (!values.isEmpty()) {
        aspects.put(aspect, String.join(",", values));
      }
    }
    return new HardwareProfile(gpuModel(node), aspects);
  }

  public static Optional<String> gpuModel(Topology node) {
    return node.gpus().stream().flatMap(gpu -> gpu.model().stream()).findFirst();
  }

  public Optional<String> get(Aspect aspect) {
    return Optional.ofNullable(aspects.get(aspect));
  }

  private static Stream<?> values(Aspect aspect, Topology node, Topology typical) {
    Stream<Gpu> gpus = node.gpus().stream();
    return switch (aspect) {
      case GPU_COUNT -> Stream.of(gpus.filter(Gpu::usable).count());
      case GPU_LINKS ->
          Connectivity.showsLinks(node)
              ? gpus.map(gpu -> Connectivity.linkCount(node, gpu.id()))
              : Stream.empty();
      case GPU_NUMA_NODES -> gpus.flatMap(gpu -> gpu.numaNode().stream()).map(NumaId::index);
      case GPU_PCIE_LINKS ->
          gpus.flatMap(gpu -> gpu.pcieLink().stream())
              .map(link -> "gen" + link.generation() + "x" + link.activeLanes());
      case VBIOS -> gpus.flatMap(gpu -> gpu.vbios().stream()).distinct().sorted();
      case CPUS -> node.cpus().complete() ? Stream.of(cpus(node)) : Stream.empty();
      case MEMORY -> node.memoryBytes().map(bytes -> memory(bytes, typical)).stream();
      case NIC_COUNT ->
          Stream.of(
              node.nics().stream()
                  .filter(nic -> nic.rdma() && !nic.virtualFunction() && !nic.down())
                  .count());
      case PORT_RATES ->
          Connectivity.activePorts(node)
              .flatMap(port -> port.gigabitsPerSecond().stream())
              .map(Math::round)
              .distinct()
              .sorted();
    };
  }

  private static String cpus(Topology node) {
    int numaNodes = Cpus.ofEach(node.numaNodes()).size();
    return node.cpus().online().size() + " in " + Plurals.count(numaNodes, "NUMA node");
  }

  private static String memory(long bytes, Topology typical) {
    long usual = typical.memoryBytes().orElse(bytes);
    return ((Math.abs(bytes - usual) <= SAME_MEMORY * usual ? usual : bytes) >> 30) + " GiB";
  }
}
