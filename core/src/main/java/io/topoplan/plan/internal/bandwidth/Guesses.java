package io.topoplan.plan.internal.bandwidth;

import io.topoplan.model.Assumption;
import io.topoplan.model.Gpu;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import java.util.ArrayList;
import java.util.List;

/** Says which guesses at the hardware widen a prediction's range, and what would settle each. */
final class Guesses {
  private Guesses() {}

  static List<Assumption> explain(RouteTable table, int[] gpus, Packing rings) {
    Topology node = table.node;
    Hardware hardware = table.hardware;
    Gpu gpu = node.gpus().get(gpus[0]);
    boolean nvidia = gpu.vendor() == Vendor.NVIDIA;
    // Where the model was read but is not known, only the PCI id or NVML can tell.
    String listsModels = nvidia && gpu.model().isEmpty() ? "nvidia-smi -L" : "topoplan capture";
    boolean overPcie = !rings.farthest.isWithin(Reach.RELAY);
    List<Assumption> guesses = new ArrayList<>();
    if (gpu.generation().isEmpty() && Hardware.hasSeveralGenerations(node)) {
      guesses.add(
          Assumption.of(
              Assumption.Fact.GPU_GENERATION,
              "The GPUs are taken to be " + hardware.gpu().label() + ".",
              listsModels));
    }
    if (overPcie && node.cpus().kind().isEmpty()) {
      guesses.add(
          Assumption.of(
              Assumption.Fact.CPU_KIND,
              "The CPUs are taken to be "
                  + hardware.cpu().label()
                  + (gpu.pcieLink().isEmpty()
                      ? ", with PCIe " + hardware.pcieGeneration() + " x16."
                      : "."),
              "lscpu"));
    }
    if (overPcie
        && gpus.length > 1
        && Hardware.mayBeGeForce(node)
        && node.path(gpu.id(), node.gpus().get(gpus[1]).id()).peerAccess().isEmpty()) {
      guesses.add(
          Assumption.of(
              Assumption.Fact.PEER_ACCESS,
              "The GPUs are taken to have peer access over PCIe.",
              "nvidia-smi topo -p2p r"));
    }
    if (table.nics.stream().anyMatch(nic -> nic.rdma() && Arcs.gigabitsOf(nic).isEmpty())) {
      guesses.add(
          Assumption.of(
              Assumption.Fact.NIC_RATE,
              "The NICs' rates are guessed from those of PCIe.",
              "topoplan capture"));
    }
    return guesses;
  }
}
