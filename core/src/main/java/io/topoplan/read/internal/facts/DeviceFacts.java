package io.topoplan.read.internal.facts;

import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.NumaId;
import io.topoplan.model.PciAddress;
import io.topoplan.model.PcieLink;
import io.topoplan.model.Port;
import io.topoplan.model.Vendor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What one source says about one GPU or NIC. Two are equal only if they are the same object. */
public final class DeviceFacts {
  public final Facts origin;
  public final int line;

  /** The number that the source gives it: the driver's index, or a matrix's NIC column. */
  public @Nullable Integer index;

  public @Nullable PciAddress pci;
  public @Nullable PciRoute route;
  public @Nullable PcieLink pcieLink;

  /** The link's bandwidth, from a source that does not tell generation from width. */
  public @Nullable Throughput pcieThroughput;

  public @Nullable NumaId numaNode;
  public @Nullable CpuSet cpus;
  public boolean cpusComplete;

  // GPUs only.
  public @Nullable Vendor vendor;
  public @Nullable Double fabricGigabytesPerLink;
  public boolean lost;

  /** Whether it has NVLinks and every one of them is inactive. */
  public boolean fabricDown;

  /** Whether the source shows the fabric in general, but could not see this GPU's links. */
  public boolean fabricUnseen;

  /** The MIG instances that a process can use, in the driver's order. */
  public @Nullable List<MigFacts> migDevices;

  /** MIG's GPU instances. Each holds any number of {@link #migDevices}, and most often one. */
  public final List<MigFacts> gpuInstances = new ArrayList<>();

  private final Map<GpuField<?>, @Nullable Object> fields = new HashMap<>();

  // NICs only. The first name is the one to show; any of them joins it to another source's NIC.
  public final List<String> names = new ArrayList<>();
  public final List<Port> ports = new ArrayList<>();

  /** The RDMA device of each InfiniBand port, by the port's GUID. */
  public final Map<Long, String> portGuids = new HashMap<>();

  public @Nullable String bond;
  public boolean rdma;
  public boolean virtualFunction;
  public boolean managesSwitches;

  DeviceFacts(Facts origin, int line) {
    this.origin = origin;
    this.line = line;
  }

  /** Returns the field's value, or null if the source does not give it. */
  @SuppressWarnings("unchecked") // set() takes only a value of the field's type.
  public <T> @Nullable T get(GpuField<T> field) {
    return (T) fields.get(field);
  }

  public <T> void set(GpuField<T> field, @Nullable T value) {
    fields.put(field, value);
  }

  /** Takes every {@link GpuField} from a stored GPU. */
  public void copyFrom(Gpu gpu) {
    for (GpuField<?> field : GpuField.ALL) {
      field.copy(gpu, this);
    }
  }

  /** Sets each {@link GpuField} that this source gives. */
  public void copyTo(Gpu.Builder gpu) {
    for (GpuField<?> field : fields.keySet()) {
      field.copy(this, gpu);
    }
  }

  /** Notes a port's GUID, which is the second half of its first GID. */
  public void addGid(String gid, String device) {
    if (gid.strip().matches("(\\p{XDigit}{4}:){7}\\p{XDigit}{4}")) {
      portGuids.put(Long.parseUnsignedLong(gid.strip().replace(":", "").substring(16), 16), device);
    }
  }
}
