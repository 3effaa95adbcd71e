package io.topoplan.plan.internal.cpu;

import io.topoplan.model.CpuSet;

/**
 * The CPUs that a host's ranks are to be given from.
 *
 * @param most the most cores for each rank, unless the request gives a number
 * @param missing how many cores each rank has less than its fair share
 * @param isOwn whether the CPUs are the fair shares of the ranks' GPUs, and none is remote
 *     therefore
 */
public record CoreOffer(CpuSet cpus, int most, int missing, boolean isOwn) {}
