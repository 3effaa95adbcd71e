package io.topoplan.read.internal.facts;

import io.topoplan.model.Link;
import org.jspecify.annotations.Nullable;

/**
 * Parallel links of a vendor's interconnect, as one GPU sees them. The far end may report them too.
 *
 * @param peer the GPU at the far end, where {@code end} is {@link End#GPU}
 */
public record FabricLink(
    DeviceFacts gpu, End end, @Nullable DeviceFacts peer, Link.Kind kind, int count) {
  /** What the far end is. */
  public enum End {
    GPU,
    SWITCH,
    CPU
  }

  public static FabricLink toGpu(DeviceFacts gpu, DeviceFacts peer, Link.Kind kind, int count) {
    return new FabricLink(gpu, End.GPU, peer, kind, count);
  }

  public static FabricLink nvlinkTo(DeviceFacts gpu, End end, int count) {
    return new FabricLink(gpu, end, null, Link.Kind.NVLINK, count);
  }
}
