package io.topoplan.audit.internal.facts;

import io.topoplan.input.UsageException;
import io.topoplan.model.Gpu;
import io.topoplan.model.Topology;
import io.topoplan.slurm.SlurmNumbering;
import io.topoplan.slurm.SocketLayout;
import java.util.Optional;

/** A node's hardware as slurmd sees it. Results are empty for unknown or irregular layouts. */
public final class SlurmdView {
  private SlurmdView() {}

  public static Optional<SocketLayout> layoutOf(Topology node) {
    try {
      return SocketLayout.of(node.cpus());
    } catch (UsageException irregular) {
      return Optional.empty();
    }
  }

  public static Optional<SlurmNumbering> numbering(Topology node) {
    try {
      return Optional.of(SlurmNumbering.of(node));
    } catch (UsageException unknownOrIrregular) {
      return Optional.empty();
    }
  }

  public static Optional<Gpu> gpuBehind(String file, Topology node) {
    return node.gpus().stream()
        .filter(gpu -> gpu.deviceFile().equals(Optional.of(file)))
        .findFirst();
  }
}
