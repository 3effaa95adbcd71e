package io.topoplan.slurm;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Comparator.comparing;

import com.google.common.base.Ascii;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.internal.Spelling;
import io.topoplan.model.NumaNode;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostNames;
import io.topoplan.slurm.internal.generate.ConfigWarnings;
import io.topoplan.slurm.internal.generate.ConfigWriter;
import io.topoplan.slurm.internal.generate.NodeGroup;
import io.topoplan.slurm.internal.generate.NodeSettings;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Generates Slurm's configuration for one node or a fleet.
 *
 * <pre>{@code
 * SlurmConfig config =
 *     SlurmConfigurator.of(SlurmOptions.builder().build())
 *         .add(HostList.expand("gpu[01-16]"), topology)
 *         .generate();
 * }</pre>
 *
 * <p>It keeps a name and a number for each host, not its topology. It is not safe to share between
 * threads.
 */
public final class SlurmConfigurator {
  /**
   * The share of the kernel's total that becomes RealMemory. The total varies with the kernel and
   * the firmware, and Slurm drains a node that falls short.
   */
  private static final double OF_MEMORY_READ = 0.98;

  /** The share of installed memory that becomes RealMemory. The kernel never gets all of it. */
  private static final double OF_MEMORY_INSTALLED = 0.95;

  /**
   * The ratio up to which nodes share a line. Identical ones differ by a few MiB, a DIMM by more.
   */
  private static final double SAME_MEMORY = 1.01;

  /** Below this share of what was read, the memory given is taken to be another node's. */
  private static final double MUCH_LESS_MEMORY = 0.85;

  private final SlurmOptions options;
  private final Map<NodeSettings, SortedMap<Long, List<String>>> hostsByKindAndMemory =
      new LinkedHashMap<>();
  private final Set<String> seen = new HashSet<>();
  private boolean hasNamelessNode;

  private SlurmConfigurator(SlurmOptions options) {
    this.options = options;
  }

  /** Starts with no nodes. */
  public static SlurmConfigurator of(SlurmOptions options) {
    return new SlurmConfigurator(options);
  }

  /**
   * Adds a node under its own short host name. One without a name must be the only node.
   *
   * @throws InputException if Slurm must not be configured from this view of it
   */
  public SlurmConfigurator add(Topology node) throws InputException {
    return add(node.hostName().map(HostNames::shortName).stream().toList(), node);
  }

  /**
   * Adds hosts that are all identical to this node.
   *
   * @throws InputException if a name is unsafe or taken, the view of the node is partial, or its
   *     CPUs are too uneven for Slurm. Nothing is added then.
   */
  public SlurmConfigurator add(List<String> hosts, Topology node) throws InputException {
    try {
      hosts.forEach(HostList::checkName);
      checkUsage(
          !hasNamelessNode && (!hosts.isEmpty() || seen.isEmpty()),
          "each of several nodes needs a name");
      Set<String> fresh = new HashSet<>();
      hosts.forEach(
          host -> checkUsage(!seen.contains(host) && fresh.add(host), "%s is named twice", host));
      long memory = realMemory(node);
      NodeSettings kind =
          NodeSettings.of(node, options, memoryWarnings(memory, mebibytesRead(node)));
      checkUsage(
          memory == 0 || memory - (options.reservedMemoryBytes() >> 20) > kind.gpus(),
          "of %s MiB of memory, none is left for jobs after what is reserved",
          memory);
      hostsByKindAndMemory
          .computeIfAbsent(kind, unused -> new TreeMap<>())
          .computeIfAbsent(memory, unused -> new ArrayList<>())
          .addAll(hosts);
    } catch (UsageException e) {
      throw new InputException(
          hosts.isEmpty() ? "the node" : Ascii.truncate(HostList.collapse(hosts), 80, "..."),
          String.valueOf(e.getMessage()));
    }
    seen.addAll(hosts);
    hasNamelessNode = hosts.isEmpty();
    return this;
  }

  private static List<String> memoryWarnings(long configured, long read) {
    String thanRead =
        " than the " + Spelling.gibibytes(read << 20) + " that were read. If those are right, ";
    if (read > 0 && configured > read) {
      return List.of("The memory given is more" + thanRead + "Slurm will drain the node.");
    }
    return configured < (long) (read * MUCH_LESS_MEMORY)
        ? List.of("The memory given is much less" + thanRead + "no job can have the rest.")
        : List.of();
  }

  private long realMemory(Topology node) {
    return options
        .memoryBytes()
        .map(bytes -> Math.max(1, (long) ((bytes >> 20) * OF_MEMORY_INSTALLED)))
        .orElse((long) (mebibytesRead(node) * OF_MEMORY_READ));
  }

  /**
   * Returns the memory that belongs to the CPUs. On Grace and POWER9 the kernel's total includes
   * the GPUs' memory, as nodes without CPUs.
   */
  private static long mebibytesRead(Topology node) {
    long withoutCpus =
        node.numaNodes().stream()
            .filter(NumaNode::lacksCpus)
            .mapToLong(numa -> numa.memoryBytes().orElse(0L))
            .sum();
    return Math.max(0, (node.memoryBytes().orElse(0L) - withoutCpus) >> 20);
  }

  /**
   * Returns the files for the nodes that were added.
   *
   * @throws InputException if none of them has a GPU
   */
  public SlurmConfig generate() throws InputException {
    if (hostsByKindAndMemory.keySet().stream().allMatch(kind -> kind.gpus() == 0)) {
      throw new InputException("nothing to configure", "the sources show no GPU");
    }
    List<NodeGroup> groups = new ArrayList<>();
    hostsByKindAndMemory.forEach(
        (kind, byMemory) -> {
          NodeGroup group = null;
          for (Map.Entry<Long, List<String>> hosts : byMemory.entrySet()) {
            if (group == null || hosts.getKey() > group.realMemory() * SAME_MEMORY) {
              group = new NodeGroup(new ArrayList<>(), kind, hosts.getKey());
              groups.add(group);
            }
            group.hosts().addAll(hosts.getValue());
          }
        });
    groups.forEach(group -> Collections.sort(group.hosts()));
    groups.sort(comparing(group -> group.hosts().isEmpty() ? "" : group.hosts().get(0)));
    return new SlurmConfig(
        new ConfigWriter(groups, options).write(), ConfigWarnings.of(groups, options));
  }
}
