package io.topoplan.audit.internal.facts;

import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.CpuSet;
import java.util.Map;
import java.util.Optional;

/**
 * What an NCCL log says about one process on one CUDA device. Each map leads to the first line that
 * shows its key.
 *
 * @param start distinguishes processes that had the same pid, as in a restarted container
 * @param membership its place in the largest communicator that it joined
 * @param renumbered whether it has other ranks in other communicators, which makes channel lines
 *     ambiguous
 * @param nvlinkJoinsHosts whether NCCL counts a whole NVLink domain as one node
 * @param networkPeers the ranks with nearby numbers that it reaches over the network
 */
public record LoggedRank(
    Optional<String> host,
    Optional<String> pid,
    int start,
    Optional<Membership> membership,
    boolean renumbered,
    boolean nvlinkJoinsHosts,
    Optional<Integer> nvmlDevice,
    Optional<String> busId,
    Optional<CpuAffinity> affinity,
    Map<NetUse, SourceLine> network,
    Map<NetPlugin, SourceLine> chosenPlugins,
    Map<Integer, SourceLine> networkPeers) {
  /** A rank in a communicator. {@code accepted} says that NCCL found no shared GPU in it. */
  public record Membership(
      int rank,
      int size,
      Optional<Integer> nodes,
      Optional<String> id,
      boolean accepted,
      SourceLine line) {}

  /** From NCCL 2.28, {@code cpus} are the process's own. Before, they are those near its GPU. */
  public record CpuAffinity(Optional<CpuSet> cpus, Optional<CpuSet> gpuCpus, SourceLine line) {}

  /** One way in which a rank uses the network. A relayed channel uses a neighbour's NIC. */
  public record NetUse(
      NetPlugin plugin, int nic, boolean receives, boolean direct, boolean relayed) {}

  public Optional<Integer> rank() {
    return membership.map(Membership::rank);
  }

  /** Returns the id of its largest communicator. */
  public Optional<String> communicator() {
    return membership.flatMap(Membership::id);
  }

  /** Returns the rank as the subject of a finding, or its host if the rank is unknown. */
  public Optional<Subject> subject() {
    return rank().map(Subject::rank).or(() -> host.map(Subject::host));
  }
}
