package io.topoplan.model;

import java.util.List;
import java.util.Optional;

/**
 * How a GPU stands with its NVLink fabric, on a node whose NVSwitches a fabric manager sets up.
 *
 * @param clique the GPUs that it reaches over NVLink, on any host, as the cluster's UUID and the
 *     clique's number; empty if the fabric ends at this host
 * @param faults what the driver reports as wrong, in words
 */
public record GpuFabric(State state, Optional<String> clique, List<String> faults) {
  /** How far the GPU's registration with the fabric has come. */
  public enum State {
    NOT_STARTED,
    IN_PROGRESS,
    COMPLETED
  }

  /** Copies the list. */
  public GpuFabric {
    faults = List.copyOf(faults);
  }
}
