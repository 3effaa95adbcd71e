package io.topoplan.plan.internal.hosts;

/** The part of a job that goes to one host, which is known by its position in the cluster. */
public record HostAllocation(int host, HostCapacity capacity, int ranks) {}
