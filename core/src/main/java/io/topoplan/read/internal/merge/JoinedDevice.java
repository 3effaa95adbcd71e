package io.topoplan.read.internal.merge;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Lists;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DeviceId;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.GpuId;
import io.topoplan.model.MigInstance;
import io.topoplan.model.Nic;
import io.topoplan.model.NicId;
import io.topoplan.model.NumaId;
import io.topoplan.model.PciAddress;
import io.topoplan.model.PcieLink;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Generations;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.PciRoute;
import io.topoplan.read.internal.facts.Throughput;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One real device: each source's facts about it, called views, and what the merge has decided. */
final class JoinedDevice {
  /** Most trusted first. */
  final List<DeviceFacts> views = new ArrayList<>();

  private @Nullable DeviceId id;
  @Nullable NumaId numaNode;
  @Nullable CpuSet cpus;
  boolean cpusComplete;
  boolean hidden;
  @Nullable List<MigInstance> migInstances;

  JoinedDevice(DeviceFacts view) {
    views.add(view);
  }

  void add(DeviceFacts view) {
    views.add(view);
    views.sort(comparing((DeviceFacts each) -> each.origin.format));
  }

  DeviceId id() {
    return requireNonNull(id, "the device is not numbered yet");
  }

  void number(DeviceId newId) {
    id = newId;
  }

  /** Returns the fact from the most trusted source that has it. */
  <T> @Nullable T get(Function<DeviceFacts, @Nullable T> fact) {
    return Trust.first(views, fact);
  }

  <T> @Nullable T get(GpuField<T> field) {
    return Trust.first(views, view -> view.get(field));
  }

  @Nullable DeviceFacts viewFrom(Facts source) {
    return Trust.firstWhere(views, view -> view.origin == source);
  }

  /** Returns its PCI route in that source, or null. */
  @Nullable PciRoute route(Facts tree) {
    DeviceFacts view = viewFrom(tree);
    return view == null ? null : view.route;
  }

  /** Reports each source whose value differs from the one that is used. */
  <T> void reportDisagreement(String name, Function<DeviceFacts, @Nullable T> fact, Notes notes) {
    DeviceFacts best = Trust.firstWhere(views, view -> fact.apply(view) != null);
    if (best == null) {
      return;
    }
    T kept = requireNonNull(fact.apply(best));
    for (DeviceFacts view : views) {
      T value = fact.apply(view);
      if (value != null && !value.equals(kept)) {
        notes.disagreement("The " + name + " of " + id(), kept, best.origin, value, view.origin);
      }
    }
  }

  @Nullable PciAddress pci() {
    return get(view -> view.pci);
  }

  @Nullable PcieLink pcieLink() {
    return get(view -> view.pcieLink);
  }

  /** Returns what its PCIe link carries, or null if that is unknown or the link is not used. */
  @Nullable Throughput pcieThroughput() {
    // A GPU whose memory is a NUMA node reaches the CPU over C2C or NVLink, not its narrow slot.
    if (get(GpuField.MEMORY_NODE) != null) {
      return null;
    }
    PcieLink link = pcieLink();
    return link != null ? Throughput.of(link) : get(view -> view.pcieThroughput);
  }

  @Nullable GpuGeneration generation() {
    GpuGeneration read = get(GpuField.GENERATION);
    String model = get(GpuField.MODEL);
    return read != null || model == null ? read : Generations.ofName(model);
  }

  Vendor vendor() {
    return requireNonNullElse(get(view -> view.vendor), Vendor.NVIDIA);
  }

  boolean anyView(Predicate<DeviceFacts> test) {
    return Trust.firstWhere(views, test) != null;
  }

  Gpu toGpu() {
    Gpu.Builder gpu = Gpu.builder((GpuId) id());
    // The most trusted view writes last.
    Lists.reverse(views).forEach(view -> view.copyTo(gpu));
    return gpu.vendor(vendor())
        .pci(pci())
        .pcieLink(pcieLink())
        .numaNode(numaNode)
        .cpus(cpus)
        .cpusComplete(cpusComplete)
        .migInstances(migInstances)
        .usable(!hidden && !anyView(view -> view.lost))
        .build();
  }

  Nic toNic() {
    return Nic.builder((NicId) id())
        .name(get(view -> view.names.isEmpty() ? null : view.names.get(0)))
        .rdma(anyView(view -> view.rdma))
        .managesSwitches(anyView(view -> view.managesSwitches))
        .virtualFunction(anyView(view -> view.virtualFunction))
        .bond(get(view -> view.bond))
        .ports(requireNonNullElse(get(view -> view.ports.isEmpty() ? null : view.ports), List.of()))
        .pci(pci())
        .pcieLink(pcieLink())
        .numaNode(numaNode)
        .cpus(cpus)
        .build();
  }
}
