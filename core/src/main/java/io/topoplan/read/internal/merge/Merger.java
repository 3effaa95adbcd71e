package io.topoplan.read.internal.merge;

import com.google.common.collect.Iterables;
import io.topoplan.input.InputException;
import io.topoplan.internal.SafeText;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.Link;
import io.topoplan.model.NumaNode;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Routes;
import io.topoplan.read.internal.facts.Facts;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Joins what the sources say into one node. The order in which they are given does not matter:
 * where two differ, {@link Trust} decides.
 *
 * <p>The stages are: CPUs ({@link CpuMerge}) and NUMA nodes ({@link NumaMerge}); which GPU or NIC
 * of one source is which of another ({@link GpuJoin}, {@link NicJoin}); MIG instances ({@link
 * MigMerge}); where each is ({@link Localities}); the GPU fabric ({@link Fabric}) and the PCI tree
 * ({@link ReadLinks}); the path between each two devices ({@link PathTable}); rates that were
 * measured ({@link Measurements}); and last the cores that no source lists ({@link CpuGuesses}).
 */
public final class Merger {
  private Merger() {}

  /**
   * Returns the node.
   *
   * @throws InputException if two sources cannot be the same machine
   */
  public static Topology merge(List<Facts> given) throws InputException {
    List<Facts> sources = given.stream().sorted(Trust.ORDER).toList();
    TopologyFiles.check(sources);
    NumaMerge.restoreHiddenNodes(sources);
    Notes notes = new Notes(sources);
    CpuMerge cpuMerge = new CpuMerge(sources, notes);
    List<NumaNode> nodes = NumaMerge.merge(cpuMerge);
    Localities localities = new Localities(cpuMerge.layout, nodes, nodesComplete(sources), notes);

    List<JoinedDevice> gpus = new GpuJoin(sources, localities, notes).join();
    MigMerge.merge(gpus, notes);
    List<JoinedDevice> nics = NicJoin.join(sources, notes);
    Devices devices = new Devices(sources, gpus, nics);
    StatedPairs stated = new StatedPairs(sources, devices, notes);
    localities.locate(devices, stated);

    Fabric fabric = new Fabric(sources, devices, stated, notes);
    List<Link> links = new ReadLinks(devices).links(fabric);
    List<DevicePath> paths =
        new PathTable(devices, stated, fabric, Routes.of(links), localities, notes).paths();
    Measurements measured = new Measurements(sources, devices);
    CpuLayout cpus = new CpuGuesses(sources, nodes, notes).complete(cpuMerge.layout, gpus);
    return Topology.builder()
        .hostName(Trust.first(sources, facts -> facts.hostName))
        .memoryBytes(memoryBytes(sources, nodes))
        .cpus(cpus)
        .numaNodes(nodes)
        .gpus(withUse(gpus.stream().map(JoinedDevice::toGpu).toList(), sources))
        .nics(nics.stream().map(JoinedDevice::toNic).toList())
        .portGuids(portGuids(sources))
        .paths(measured.paths(paths))
        .links(measured.links(links))
        .assumptions(notes.assumptions())
        .diagnostics(notes.diagnostics())
        .build();
  }

  /**
   * Returns whether some source lists all CPUs with their NUMA nodes. A count of CPUs, as from
   * {@code slurmd -C}, does not complete a matrix's NUMA nodes.
   */
  private static List<Gpu> withUse(List<Gpu> gpus, List<Facts> sources) throws InputException {
    List<Gpu> marked = new ArrayList<>(gpus);
    for (Facts source : sources) {
      for (String name : source.gpusInUse) {
        int place =
            Iterables.indexOf(
                gpus,
                gpu ->
                    name.equals(gpu.uuid().orElse(null))
                        || name.equals(gpu.pci().map(PciAddress::toString).orElse(null)));
        if (place < 0) {
          throw source.error(
              source.line,
              "a process is on "
                  + SafeText.quote(name)
                  + ", which no source names; add `nvidia-smi --query-gpu=index,uuid,pci.bus_id"
                  + " --format=csv`");
        }
        marked.set(place, gpus.get(place).toBuilder().inUse(true).build());
      }
    }
    return marked;
  }

  private static boolean nodesComplete(List<Facts> sources) {
    return sources.stream().anyMatch(facts -> facts.cpus.complete && !facts.numaNodes.isEmpty());
  }

  private static @Nullable Long memoryBytes(List<Facts> sources, List<NumaNode> nodes) {
    Long stated = Trust.first(sources, facts -> facts.memoryBytes);
    boolean summable =
        nodesComplete(sources) && nodes.stream().allMatch(node -> node.memoryBytes().isPresent());
    if (stated != null || !summable) {
      return stated;
    }
    return nodes.stream().mapToLong(node -> node.memoryBytes().orElseThrow()).sum();
  }

  private static Map<Long, String> portGuids(List<Facts> sources) {
    Map<Long, String> guids = new HashMap<>();
    sources.forEach(
        source -> source.nics.forEach(nic -> nic.portGuids.forEach(guids::putIfAbsent)));
    return guids;
  }
}
