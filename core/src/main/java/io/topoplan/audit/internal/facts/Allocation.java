package io.topoplan.audit.internal.facts;

import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The CPUs and GPUs that one job owns on one host.
 *
 * @param bySlurm whether Slurm reported it; otherwise it is deduced from the GPUs of the ranks
 * @param busyGpus the GPUs that other jobs have there
 * @param inferred whether the node, or which GPU is which, was assumed
 */
public record Allocation(
    boolean bySlurm,
    List<Subject> subjects,
    Topology node,
    Optional<CpuSet> cpus,
    List<GpuId> gpus,
    Set<GpuId> busyGpus,
    boolean inferred,
    String quote) {}
