package io.topoplan.slurm.internal.generate;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import com.google.common.collect.Multiset;
import com.google.common.math.LongMath;
import com.google.common.primitives.Longs;
import io.topoplan.model.CpuSet;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.SocketLayout;
import io.topoplan.slurm.internal.site.NodeFiles;
import io.topoplan.slurm.internal.site.NodeLines;
import java.math.RoundingMode;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;

/**
 * What each GPU of a node can have while every other GPU runs a job too.
 *
 * @param gpus how many GPUs the node has
 * @param socketGpus how many its fullest socket has
 * @param cpus the value of DefCpuPerGPU, which counts threads on most clusters
 * @param memory MiB for each GPU
 * @param memoryPerCpu MiB for each CPU of a job without GPUs
 * @param links whether it matters which GPUs a job gets
 */
record Share(
    long gpus,
    long socketGpus,
    long cores,
    long cpus,
    long memory,
    long memoryPerCpu,
    boolean links) {
  /** The socket with the most GPUs sets the share, so that each of them finds cores on it. */
  static Share of(NodeGroup group, Cluster cluster) {
    SocketLayout layout = requireNonNull(group.kind().layout());
    int gpus = Math.max(1, group.kind().devices().size());
    int fullest =
        group.kind().devicesBySocket().entrySet().stream()
            .mapToInt(Multiset.Entry::getCount)
            .max()
            .orElse(0);
    long usable = layout.coresPerSocket() - reservedCores(group, cluster, layout);
    long cores = Math.max(1, fullest == 0 ? usable * layout.sockets() / gpus : usable / fullest);
    long reserved = cluster.options.reservedMemoryBytes() >> 20;
    long memory =
        group.realMemory()
            - (reserved > 0 ? reserved : number(cluster.siteValue(group, "MemSpecLimit")));
    int cpusPerCore =
        cluster.site.has("SelectTypeParameters", "CR_ONE_TASK_PER_CORE")
            ? 1
            : layout.threadsPerCore();
    return new Share(
        gpus,
        fullest == 0 ? gpus : fullest,
        cores,
        cores * cpusPerCore,
        Math.max(1, memory / gpus),
        Math.max(1, memory / layout.cpus()),
        group.kind().hasUnequalLinks());
  }

  /** Reads the share back from an earlier run's lines of a partition and one of its hosts. */
  static Share of(ConfigLine partition, String host, NodeFiles files) {
    ConfigLine node = files.nodeLine(host).orElseThrow();
    long cpus = number(partition.get("DefCpuPerGPU"));
    return new Share(
        NodeLines.gpuCount(node),
        NodeLines.gpuCount(node) / Math.max(1, NodeLines.sockets(node).orElse(1L)),
        cpus / Math.max(1, number(node.get("ThreadsPerCore"))),
        cpus,
        number(partition.get("DefMemPerGPU")),
        number(partition.get("DefMemPerCPU")),
        files.gresLines(host).stream().anyMatch(line -> line.get("Links").isPresent()));
  }

  /** Returns the most cores that any socket keeps for the system. */
  private static long reservedCores(NodeGroup group, Cluster cluster, SocketLayout layout) {
    if (cluster.options.reservedCores() > 0) {
      return cluster.options.reservedCores();
    }
    Map<Integer, Long> listed =
        cluster.siteValue(group, "CpuSpecList").map(CpuSet::parse).stream()
            .flatMap(
                threads ->
                    threads.stream()
                        .map(thread -> thread / layout.threadsPerCore())
                        .distinct()
                        .boxed())
            .collect(groupingBy(core -> core / layout.coresPerSocket(), counting()));
    return listed.isEmpty()
        ? LongMath.divide(
            number(cluster.siteValue(group, "CoreSpecCount")),
            layout.sockets(),
            RoundingMode.CEILING)
        : Collections.max(listed.values());
  }

  /** Returns a value that is a number, or else 0. */
  static long number(Optional<String> value) {
    return value.map(Longs::tryParse).orElse(0L);
  }

  /** Returns what fits both this node and another. A value of 0 is unknown. */
  Share least(Share other) {
    return new Share(
        least(gpus, other.gpus),
        least(socketGpus, other.socketGpus),
        least(cores, other.cores),
        least(cpus, other.cpus),
        least(memory, other.memory),
        least(memoryPerCpu, other.memoryPerCpu),
        links || other.links);
  }

  static long least(long one, long other) {
    return one == 0 || other == 0 ? one + other : Math.min(one, other);
  }
}
