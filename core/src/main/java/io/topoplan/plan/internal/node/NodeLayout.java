package io.topoplan.plan.internal.node;

import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.NumaId;
import io.topoplan.model.internal.MigProfiles;
import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.MigId;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.internal.cpu.CpuAssignment;
import io.topoplan.plan.internal.gpu.GpuTable;
import io.topoplan.plan.internal.gpu.Slots;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The slots for one host's ranks on the GPUs that were chosen, in the order in which ranks fill
 * them unless traffic is mapped.
 */
public final class NodeLayout {
  /** What one rank gets. */
  public record Slot(
      List<GpuId> gpus,
      Optional<MigId> instance,
      Optional<CpuSet> cpus,
      List<NumaId> memory,
      List<String> nics) {}

  public final GpuChoice choice;
  public final CpuAssignment cpus;
  public final List<Slot> slots = new ArrayList<>();

  /** The positions of each slot's GPUs. */
  public final List<int[]> gpusByRank;

  /** Lays out so many ranks. If the cores do not suffice, {@link CpuAssignment#refusal} says so. */
  public NodeLayout(Supply supply, int ranks, GpuChoice choice) {
    NodeModel node = supply.kind.node;
    PlanRequest request = supply.job.request();
    this.choice = choice;
    GpuTable gpus = node.gpus;
    // A whole node keeps index order, since NCCL builds its own rings. So does traffic, which is
    // mapped afterwards.
    boolean byIndex = request.traffic().isPresent() || choice.gpus().size() == gpus.size;
    int[] order =
        (byIndex ? choice.gpus() : choice.ring()).stream().mapToInt(gpus::position).toArray();
    List<MigId> instances = supply.job.wantsMig() ? supply.instances.subList(0, ranks) : List.of();
    gpusByRank =
        instances.isEmpty()
            ? Slots.divide(gpus, order, ranks)
            : instances.stream().map(each -> new int[] {gpus.position(each.gpu())}).toList();
    double gpusOfRank =
        instances.stream()
            .mapToDouble(each -> MigProfiles.shareOf(gpus.topology.gpu(each.gpu()), each.index()))
            .min()
            .orElse((double) order.length / ranks);
    cpus =
        new CpuAssignment(
            node.cores,
            request,
            gpusByRank,
            node.cores.offer(
                request, supply.cpus, gpusByRank, gpusOfRank, supply.offeredGpus.cardinality()));
    List<List<String>> nics = node.nics.assign(gpusByRank, supply.busyNics);
    for (int rank = 0; rank < ranks; rank++) {
      List<GpuId> own = List.copyOf(gpus.ids(gpusByRank.get(rank)));
      List<NumaId> memory =
          cpus.cpus(rank)
              .map(node.cores::memoryNodes)
              .orElseGet(
                  () ->
                      own.stream()
                          .flatMap(gpu -> gpus.topology.gpu(gpu).numaNode().stream())
                          .distinct()
                          .sorted()
                          .toList());
      slots.add(
          new Slot(
              own,
              instances.isEmpty() ? Optional.empty() : Optional.of(instances.get(rank)),
              cpus.cpus(rank),
              List.copyOf(memory),
              List.copyOf(nics.get(rank))));
    }
  }
}
