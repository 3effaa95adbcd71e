package io.topoplan.plan.internal.hosts;

import io.topoplan.plan.Goal;
import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.internal.gpu.GpuTable;
import io.topoplan.plan.internal.gpu.Slots;
import io.topoplan.plan.internal.mapping.HostTraffic;
import io.topoplan.plan.internal.node.NodeLayout;

/**
 * One host's part of a plan.
 *
 * @param firstSlot the number of its first slot, when slots are counted through the job's hosts
 */
public record PlannedHost(int host, HostCapacity capacity, NodeLayout layout, int firstSlot) {

  public GpuTable gpus() {
    return capacity.node.gpus;
  }

  /** Returns the choice that would just take the first free GPUs. */
  public GpuChoice firstFreeGpus() {
    return layout.choice.gpus().isEmpty()
        ? layout.choice
        : capacity.node.chooser.first(capacity.freeGpus, layout.choice.gpus().size());
  }

  /**
   * Returns whether the job has traffic that other GPUs might serve better, for all that was
   * proved. On several hosts, the GPUs are chosen before it is known which ranks each host gets.
   */
  public boolean leavesTrafficOpen() {
    int ranks = layout.slots.size();
    return capacity.job.request().goal() == Goal.COLLECTIVE
        && capacity.trafficTellsSetsApart(ranks)
        && layout.choice.gpus().size() < capacity.candidates.cardinality()
        && !(capacity.isWholeJob(ranks) && ranks <= HostTraffic.MAX_RANKS);
  }

  /** Returns whether the GPUs, and their division among the ranks, are proved best. */
  public boolean isProved() {
    return (layout.choice.optimal() || capacity.job.wantsMig())
        && !leavesTrafficOpen()
        && !capacity.choosesBlindly(layout.slots.size())
        && Slots.dividesExactly(gpus(), gpus().members(layout.choice.gpus()), layout.slots.size());
  }
}
