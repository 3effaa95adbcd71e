package io.topoplan.plan.internal.cpu;

import io.topoplan.model.CpuSet;

/**
 * The unit in which CPUs are handed out: normally the free threads of one physical core.
 *
 * @param whole whether all the core's threads are free
 * @param domain equal for cores of one NUMA node or, where those are unknown, of one GPU's list
 * @param cache equal for cores that share an L3 cache
 */
public record Core(CpuSet cpus, boolean whole, int domain, int cache) {
  Core with(CpuSet threads, boolean stillWhole) {
    return new Core(threads, stillWhole, domain, cache);
  }
}
