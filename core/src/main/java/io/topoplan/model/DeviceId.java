package io.topoplan.model;

/** A GPU or a NIC: one end of a {@link DevicePath}. GPUs sort before NICs, then by index. */
public sealed interface DeviceId extends Vertex, Comparable<DeviceId> permits GpuId, NicId {
  @Override
  default int compareTo(DeviceId other) {
    int byKind = Boolean.compare(this instanceof NicId, other instanceof NicId);
    return byKind != 0 ? byKind : Integer.compare(index(), other.index());
  }
}
