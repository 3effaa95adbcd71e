package io.topoplan.plan.internal.hosts;

import java.util.List;

/** The outcome of looking for a job's hosts. */
public sealed interface HostOutcome {
  /** The hosts were not chosen but given, or there is only one. */
  record Given(List<HostAllocation> allocations) implements HostOutcome {}

  /**
   * The hosts were chosen by a search.
   *
   * @param proved whether no better hosts exist
   * @param fasterSpreadOut whether more hosts, or hosts farther apart, would give more bandwidth
   * @param sameRails whether every host uses GPUs of the same indexes
   */
  record Chosen(
      List<HostAllocation> allocations,
      TightestHosts.Pick pick,
      boolean proved,
      boolean fasterSpreadOut,
      boolean sameRails)
      implements HostOutcome {}

  /** The hosts have no room for the job, and at most this much under any one switch. */
  record NoRoom(List<HostCapacity> capacities, long mostRoom) implements HostOutcome {}

  /**
   * The job must stay on a GPU fabric, and neither a block nor as few hosts as its size allows have
   * room.
   */
  record OffFabric() implements HostOutcome {}
}
