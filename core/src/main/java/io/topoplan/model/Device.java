package io.topoplan.model;

import java.util.Optional;

/** What GPUs and NICs have in common: a place on the PCI tree and CPUs nearby. */
public interface Device {
  /** Returns the device's vertex in the graph. */
  DeviceId id();

  /** Returns the PCI address. */
  Optional<PciAddress> pci();

  /** Returns the link from the device to its slot. */
  Optional<PcieLink> pcieLink();

  /** Returns the nearest NUMA node that has CPUs. */
  Optional<NumaId> numaNode();

  /** Returns CPUs that are near the device. */
  Optional<CpuSet> cpus();
}
