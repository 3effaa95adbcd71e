package io.topoplan.read.internal.merge;

import com.google.common.collect.Iterables;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.NumaId;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.NumaFacts;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Checks a provider's NCCL topology file against itself and the other sources. NCCL believes such a
 * file, so one that is wrong is a fault of the machine, and not a source from another. What it has
 * wrong is dropped.
 */
final class TopologyFiles {
  private TopologyFiles() {}

  static void check(List<Facts> sources) {
    for (Facts file : sources) {
      // Unlike a dump, it has no GPU elements, and so no links.
      if (file.format == Format.NCCL_XML
          && !file.showsFabric
          && file.gpus.stream().allMatch(gpu -> gpu.index == null)) {
        List<Facts> others =
            sources.stream().filter(facts -> facts.format != Format.NCCL_XML).toList();
        Facts machine =
            Trust.firstWhere(others, facts -> facts.cpus.complete && !facts.numaNodes.isEmpty());
        checkMasks(file, machine);
        checkGpus(
            file,
            others.stream()
                .flatMap(facts -> facts.gpus.stream())
                .filter(gpu -> gpu.pci != null)
                .toList());
        if (machine != null
            && file.diagnostics.stream()
                .noneMatch(each -> each.kind() == Diagnostic.Kind.TOPOLOGY_FILE_WRONG)) {
          file.report(
              Diagnostic.Kind.TOPOLOGY_FILE_FITS,
              file.source + " agrees with the machine's NUMA nodes.");
        }
      }
    }
  }

  private static void report(Facts file, int line, String text) {
    file.report(Diagnostic.Kind.TOPOLOGY_FILE_WRONG, file.source + ":" + line + ": " + text);
  }

  private static void checkMasks(Facts file, @Nullable Facts machine) {
    int before = file.diagnostics.size();
    CpuSet taken = CpuSet.empty();
    for (Map.Entry<NumaId, NumaFacts> node : file.numaNodes.entrySet()) {
      CpuSet mask = node.getValue().cpus;
      NumaFacts real = machine == null ? null : machine.numaNodes.get(node.getKey());
      String gives =
          "NCCL's topology file gives NUMA node " + node.getKey().index() + " the CPUs " + mask;
      if (mask != null
          && machine != null
          && real != null
          && real.cpus != null
          && !mask.intersection(machine.cpus.online).equals(real.cpus)) {
        report(file, node.getValue().line, gives + ", and the machine gives it " + real.cpus + ".");
      } else if (mask != null && taken.intersects(mask)) {
        report(file, node.getValue().line, gives + ", some of which it gives another node too.");
      }
      taken = mask == null ? taken : taken.union(mask);
    }
    if (file.diagnostics.size() > before) {
      file.cpus.online = CpuSet.empty();
      file.numaNodes.values().forEach(node -> node.cpus = null);
      for (DeviceFacts device : Iterables.concat(file.gpus, file.nics)) {
        device.cpus = null;
        device.cpusComplete = false;
      }
    }
  }

  private static void checkGpus(Facts file, List<DeviceFacts> real) {
    boolean seesAll = real.stream().anyMatch(gpu -> gpu.origin.showsWholeBus);
    for (DeviceFacts gpu : List.copyOf(file.gpus)) {
      List<DeviceFacts> same =
          real.stream().filter(other -> Objects.equals(other.pci, gpu.pci)).toList();
      NumaId node = Trust.first(same, other -> other.numaNode);
      if (same.isEmpty() && seesAll) {
        report(
            file,
            gpu.line,
            "NCCL's topology file has a GPU at " + gpu.pci + ", and the machine has none there.");
        file.gpus.remove(gpu);
      } else if (node != null
          && gpu.numaNode != null
          && !node.equals(gpu.numaNode)
          && same.get(0).origin.numaNodes.size() > 1) {
        report(
            file,
            gpu.line,
            "NCCL's topology file has the GPU at "
                + gpu.pci
                + " on NUMA node "
                + gpu.numaNode.index()
                + ", and the machine has it on "
                + node.index()
                + ".");
        gpu.numaNode = null;
        gpu.cpus = null;
        gpu.cpusComplete = false;
      }
    }
  }
}
