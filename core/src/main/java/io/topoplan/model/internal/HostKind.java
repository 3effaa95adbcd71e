package io.topoplan.model.internal;

import static java.util.stream.Collectors.groupingBy;

import com.google.common.collect.Lists;
import io.topoplan.model.Cluster;
import io.topoplan.model.Gpu;
import io.topoplan.model.MigInstance;
import io.topoplan.model.Topology;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What hosts have in common that get the same plans. Two are equal if their topologies differ only
 * in name, UUIDs, the ids of MIG instances, a little memory, and notes that are no faults.
 */
public final class HostKind {
  private final Topology node;

  private HostKind(Topology node) {
    this.node = node;
  }

  public static HostKind of(Topology node) {
    return new HostKind(node);
  }

  /** Returns a cluster's hosts by kind, in the order in which they were added. */
  public static Map<HostKind, List<String>> group(Cluster cluster) {
    return cluster.hosts().stream()
        .collect(
            groupingBy(
                host -> of(cluster.topology(host)), LinkedHashMap::new, Collectors.toList()));
  }

  /** Returns the topology of one host of this kind. */
  public Topology node() {
    return node;
  }

  /** Returns a node's GPUs without their UUIDs, and of their MIG instances only the profiles. */
  public static List<Gpu> anonymousGpus(Topology node) {
    return node.gpus().stream()
            .allMatch(
                gpu ->
                    gpu.uuid().isEmpty()
                        && gpu.migInstances().isEmpty()
                        && gpu.inUse().isEmpty()
                        && gpu.fabric().isEmpty())
        ? node.gpus()
        : node.gpus().stream().map(HostKind::anonymous).toList();
  }

  private static Gpu anonymous(Gpu gpu) {
    return gpu.toBuilder()
        .uuid(null)
        .inUse(null)
        .fabric(null)
        .migInstances(
            gpu.migInstances().map(all -> Lists.transform(all, HostKind::anonymous)).orElse(null))
        .build();
  }

  private static MigInstance anonymous(MigInstance instance) {
    return MigInstance.of(instance.profile(), Optional.empty(), Optional.empty(), Optional.empty());
  }

  /** Returns the small parts. Memory sizes vary by a few pages. */
  private List<Object> details() {
    return List.of(
        anonymousGpus(node),
        node.memoryBytes().map(bytes -> bytes >> 30),
        Lists.transform(
            node.numaNodes(),
            numa ->
                List.of(
                    numa.id(),
                    numa.cpus(),
                    numa.distances(),
                    numa.memoryBytes().map(Long::signum))),
        node.diagnostics().stream().filter(each -> each.kind().isFault()).toList());
  }

  /** The hosts of a cluster share their large parts, so comparing those takes no time. */
  @Override
  public boolean equals(@Nullable Object other) {
    return this == other
        || (other instanceof HostKind that
            && node.paths().equals(that.node.paths())
            && node.links().equals(that.node.links())
            && node.cpus().equals(that.node.cpus())
            && node.nics().equals(that.node.nics())
            && (isCopyOf(that.node) || details().equals(that.details())));
  }

  private boolean isCopyOf(Topology other) {
    return node.gpus().equals(other.gpus())
        && node.memoryBytes().equals(other.memoryBytes())
        && node.numaNodes().equals(other.numaNodes())
        && node.diagnostics().equals(other.diagnostics());
  }

  @Override
  public int hashCode() {
    return Objects.hash(node.gpus().size(), node.nics().size(), node.cpus().online());
  }
}
