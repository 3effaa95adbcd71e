package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.auto.value.AutoValue;
import com.google.common.collect.Comparators;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The best route between two devices: one cell of {@code nvidia-smi topo -m}. */
@AutoValue
public abstract class DevicePath {
  DevicePath() {}

  /** Starts a healthy path of unknown bandwidth between two devices, given in either order. */
  public static Builder builder(DeviceId one, DeviceId other, PathClass pathClass) {
    checkArgument(!one.equals(other), "a path needs two devices, not %s twice", one);
    return new AutoValue_DevicePath.Builder()
        .a(Comparators.min(one, other))
        .b(Comparators.max(one, other))
        .pathClass(pathClass)
        .links(pathClass.isFabric() ? 1 : 0)
        .bandwidthAssumed(false)
        .bandwidthMeasured(false)
        .healthPercent(100);
  }

  /** Returns the end that sorts first. */
  public abstract DeviceId a();

  /** Returns the end that sorts last. */
  public abstract DeviceId b();

  /** Returns the class. */
  public abstract PathClass pathClass();

  /**
   * Returns the # of NV#, or 0 on PCIe. Behind a switch it is the GPU's total, which all its peers
   * share.
   */
  public abstract int links();

  /** Returns the pair's class on PCIe, which a fabric path hides in a matrix. */
  public abstract Optional<PathClass> pcieClass();

  /** Returns the bandwidth in one direction: nominal, unless it was measured. */
  public abstract Optional<Double> gigabytesPerSecond();

  /** Returns whether the bandwidth rests on a link generation that was not read. */
  public abstract boolean bandwidthAssumed();

  /** Returns whether the bandwidth was measured, as by nvbandwidth. */
  public abstract boolean bandwidthMeasured();

  /** Returns the share of its bandwidth that the path has left; below 100 when it is degraded. */
  public abstract int healthPercent();

  /** Returns whether two GPUs can read each other's memory. The class does not tell. */
  public abstract Optional<Boolean> peerAccess();

  /** Returns the cell as nvidia-smi prints it, such as {@code NV12} or {@code PXB}. */
  public final String label() {
    return switch (pathClass()) {
      case NVLINK -> "NV" + links();
      case VENDOR_LINK -> "LINK" + links();
      case UNKNOWN -> "NA";
      default -> pathClass().name();
    };
  }

  /** Returns a builder that starts from this path. */
  public abstract Builder toBuilder();

  /** Builds a {@link DevicePath}. Where a setter takes null, null means unknown. */
  @AutoValue.Builder
  public abstract static class Builder {
    Builder() {}

    abstract Builder a(DeviceId a);

    abstract Builder b(DeviceId b);

    abstract Builder pathClass(PathClass pathClass);

    /** Sets {@link DevicePath#links}. */
    public abstract Builder links(int links);

    /** Sets {@link DevicePath#pcieClass}. */
    public abstract Builder pcieClass(@Nullable PathClass pathClass);

    /** Sets {@link DevicePath#gigabytesPerSecond}. */
    public abstract Builder gigabytesPerSecond(@Nullable Double bandwidth);

    /** Sets {@link DevicePath#bandwidthAssumed}. */
    public abstract Builder bandwidthAssumed(boolean assumed);

    /** Sets {@link DevicePath#bandwidthMeasured}. */
    public abstract Builder bandwidthMeasured(boolean measured);

    /** Sets {@link DevicePath#healthPercent}. */
    public abstract Builder healthPercent(int percent);

    /** Sets {@link DevicePath#peerAccess}. */
    public abstract Builder peerAccess(@Nullable Boolean possible);

    abstract DevicePath autoBuild();

    /** Returns the path, after checking its link count and health. */
    public final DevicePath build() {
      DevicePath path = autoBuild();
      checkArgument(
          !path.bandwidthMeasured() || path.gigabytesPerSecond().isPresent(),
          "a measured path needs a bandwidth");
      checkArgument(
          path.pathClass().isFabric() ? path.links() > 0 && path.links() < 1000 : path.links() == 0,
          "a path of class %s cannot have %s links",
          path.pathClass(),
          path.links());
      checkArgument(
          path.healthPercent() >= 0 && path.healthPercent() <= 100,
          "health must be 0 to 100: %s",
          path.healthPercent());
      return path;
    }
  }
}
