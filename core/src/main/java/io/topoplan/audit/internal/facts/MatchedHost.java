package io.topoplan.audit.internal.facts;

import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.Topology;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A host in an NCCL log, matched to the devices of a node. What could not be matched is left out.
 *
 * @param inferred whether the node, or which GPU is which, was assumed
 * @param gpusByLabel the GPU behind each label in a {@link LoggedHost.Pair}
 * @param nicsByNumber the NICs behind each number in a {@link LoggedRank.NetUse}
 */
public record MatchedHost(
    LoggedHost logged,
    Optional<Topology> node,
    boolean inferred,
    Map<LoggedRank, GpuId> gpusByRank,
    Map<String, GpuId> gpusByLabel,
    Map<Integer, List<Nic>> nicsByNumber) {
  public Optional<GpuId> gpu(LoggedRank rank) {
    return Optional.ofNullable(gpusByRank.get(rank));
  }

  public List<Nic> nics(LoggedRank.NetUse use) {
    return nicsByNumber.getOrDefault(use.nic(), List.of());
  }

  public Optional<DevicePath> path(LoggedHost.Pair pair) {
    return path(gpusByLabel.get(pair.from()), gpusByLabel.get(pair.to()));
  }

  public Optional<DevicePath> path(LoggedRank one, LoggedRank other) {
    return path(gpusByRank.get(one), gpusByRank.get(other));
  }

  private Optional<DevicePath> path(@Nullable GpuId one, @Nullable GpuId other) {
    return one == null || other == null || one.equals(other)
        ? Optional.empty()
        : node.map(known -> known.path(one, other));
  }
}
