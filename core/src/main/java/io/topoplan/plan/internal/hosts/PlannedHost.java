package io.topoplan.plan.internal.hosts;

import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.internal.gpu.GpuTable;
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
    return capacity.node.chooser.first(capacity.freeGpus, layout.choice.gpus().size());
  }
}
