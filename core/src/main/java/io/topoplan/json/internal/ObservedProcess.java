package io.topoplan.json.internal;

import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One process of the {@link Observations}.
 *
 * @param job its Slurm job, or the empty string
 * @param devices the GPU device files that it has open
 * @param privateBytes its anonymous memory on each NUMA node, less what is interleaved
 */
public record ObservedProcess(
    long pid,
    long parent,
    String name,
    Optional<String> job,
    Optional<CpuSet> cpuset,
    Map<String, String> environment,
    List<String> devices,
    List<ObservedThreads> threads,
    Optional<Map<NumaId, Long>> privateBytes) {}
