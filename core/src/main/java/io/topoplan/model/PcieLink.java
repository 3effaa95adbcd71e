package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.auto.value.AutoValue;
import io.topoplan.model.internal.LinkRates;

/** A PCIe link. Its current speed is left out, since an idle GPU drops to generation 1. */
@AutoValue
public abstract class PcieLink {

  PcieLink() {}

  /** Returns a link with these values. */
  public static PcieLink of(int generation, int lanes, int activeLanes) {
    checkArgument(generation >= 1 && generation <= 7, "no PCIe generation %s", generation);
    checkArgument(
        activeLanes >= 1 && activeLanes <= lanes && lanes <= 32,
        "no PCIe link runs %s of %s lanes",
        activeLanes,
        lanes);
    return new AutoValue_PcieLink(generation, lanes, activeLanes, generation);
  }

  /** Returns this link running at a generation, which is ignored unless it is a lower one. */
  public final PcieLink runningAt(int active) {
    return active < 1 || active > generation()
        ? this
        : new AutoValue_PcieLink(generation(), lanes(), activeLanes(), active);
  }

  /** Returns the best generation that both ends can run. */
  public abstract int generation();

  /** Returns the most lanes that both ends can run. */
  public abstract int lanes();

  /** Returns the lanes in use; fewer than {@link #lanes} on a degraded link. */
  public abstract int activeLanes();

  /** Returns the generation in use. For a GPU, whose link slows down when idle, it is the best. */
  public abstract int activeGeneration();

  /** Returns the nominal bandwidth of the active lanes, in one direction. */
  public final double gigabytesPerSecond() {
    return LinkRates.pcie(activeGeneration(), activeLanes());
  }
}
