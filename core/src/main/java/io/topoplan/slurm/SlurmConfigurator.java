package io.topoplan.slurm;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.base.Ascii;
import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import com.google.common.collect.Sets;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostNames;
import io.topoplan.slurm.internal.generate.ConfigWriter;
import io.topoplan.slurm.internal.generate.NetworkChoice;
import io.topoplan.slurm.internal.generate.ReadHost;
import io.topoplan.slurm.internal.generate.TopologyWriter;
import io.topoplan.slurm.internal.node.NodeKind;
import io.topoplan.slurm.internal.node.NodeMemory;
import io.topoplan.slurm.internal.site.Site;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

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
 * <p>It keeps a few facts about each host, not its topology. It is not safe to share between
 * threads.
 */
public final class SlurmConfigurator {
  private final SlurmOptions options;
  private final Map<String, ReadHost> hosts = new LinkedHashMap<>();
  private final Interner<NodeKind> kinds = Interners.newStrongInterner();
  private final Map<String, String> unreadable = new HashMap<>();
  private final NetworkChoice network = new NetworkChoice();
  private Predicate<String> isRemoved = host -> false;
  private @Nullable Path slurmConf;
  private @Nullable Function<String, Path> earlierFiles;

  private SlurmConfigurator(SlurmOptions options) {
    this.options = options;
  }

  /** Starts with no nodes. */
  public static SlurmConfigurator of(SlurmOptions options) {
    return new SlurmConfigurator(options);
  }

  /**
   * Fits the files to a running cluster: to this slurm.conf, and to the gres.conf, cgroup.conf and
   * job_submit.lua beside it. They are only read.
   */
  public SlurmConfigurator fitting(Path slurmConf) {
    checkUsage(options.newCluster().isEmpty(), "a new cluster has no slurm.conf to fit");
    this.slurmConf = slurmConf;
    return this;
  }

  /**
   * Starts from the files that an earlier run wrote into a folder, if there are any. Names of types
   * and partitions stay, and so do the lines of hosts that are not added.
   */
  public SlurmConfigurator updating(Path folder) {
    this.earlierFiles = folder::resolve;
    return this;
  }

  /** Does the same where one file, such as {@code gres.conf}, was stored under another name. */
  public SlurmConfigurator updating(String name, Path file) {
    this.earlierFiles = each -> each.equals(name) ? file : file.resolveSibling(each);
    return this;
  }

  /**
   * Adds topology.conf for a network, and from Slurm 25.05 topology.yaml. If no node is added, only
   * those are written.
   *
   * @param nodes hosts that must be in them, beside those that are added or in slurm.conf. If no
   *     more than one is known in any of those ways, all of the network's are, but for storage's
   * @throws IllegalArgumentException if a node was added before
   */
  public SlurmConfigurator network(Network switches, List<String> nodes) {
    checkUsage(hosts.isEmpty(), "give the network before the nodes");
    network.set(switches);
    network.addNames(nodes);
    return this;
  }

  /** Drops the earlier lines of these hosts, unless they are added. */
  public SlurmConfigurator removing(Predicate<String> hosts) {
    this.isRemoved = hosts;
    return this;
  }

  /** Notes a host that could not be read. It is named in the files, and keeps any lines it has. */
  public SlurmConfigurator addUnreadable(String host, String cause) {
    unreadable.put(SafeText.printable(host), cause);
    return this;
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
  public SlurmConfigurator add(List<String> names, Topology node) throws InputException {
    try {
      names.forEach(HostList::checkName);
      checkUsage(
          !hosts.containsKey("") && (!names.isEmpty() || hosts.isEmpty()),
          "each of several nodes needs a name");
      Set<String> fresh = new HashSet<>();
      names.forEach(
          name ->
              checkUsage(!hosts.containsKey(name) && fresh.add(name), "%s is named twice", name));
      NodeMemory memory = NodeMemory.of(node, options);
      NodeKind kind = kinds.intern(NodeKind.of(node, options, memory.warnings()));
      checkUsage(
          memory.forSlurm() == 0
              || memory.forSlurm() - (options.reservedMemoryBytes() >> 20) > node.gpus().size(),
          "of %s MiB of memory, none is left for jobs after what is reserved",
          memory.forSlurm());
      for (String name : names.isEmpty() ? List.of("") : names) {
        hosts.put(name, new ReadHost(name, kind, memory));
      }
      network.add(names, node);
    } catch (UsageException e) {
      throw new InputException(
          names.isEmpty() ? "the node" : Ascii.truncate(HostList.collapse(names), 80, "..."),
          String.valueOf(e.getMessage()));
    }
    return this;
  }

  /**
   * Returns the files for the nodes that were added.
   *
   * @throws InputException if none of them has a GPU, an existing file cannot be read, or an option
   *     does not fit the nodes
   */
  public SlurmConfig generate() throws InputException {
    boolean networkAlone = hosts.isEmpty() && unreadable.isEmpty() && network.isGiven();
    if (!networkAlone
        && hosts.values().stream().noneMatch(host -> host.kind().byPackage().hasGpus())) {
      throw new InputException(
          "nothing to configure",
          "the sources show no GPU"
              + (options.leaveOut().isEmpty() ? "" : " that is not left out"));
    }
    Site site = Site.read(slurmConf, earlierFiles);
    try {
      if (networkAlone) {
        Set<String> defined =
            Sets.union(
                site.own().hosts(), Sets.filter(site.earlier().hosts(), isRemoved.negate()::test));
        TopologyWriter writer = network.writer(defined, options, site).orElseThrow();
        return new SlurmConfig(
            writer.filesAlone(), writer.warnings(), writer.changes(), Map.of(), List.of());
      }
      checkUsage(
          slurmConf == null || !hosts.containsKey(""),
          "a node that joins a cluster needs a name; give it with --nodes");
      for (String name : options.leaveOut()) {
        checkUsage(
            hosts.values().stream().anyMatch(host -> host.kind().leaveOutNames().contains(name)),
            "%s names no GPU to leave out; give a part of a model's name, or an index such as GPU0",
            SafeText.quote(name));
      }
      ConfigWriter writer =
          new ConfigWriter(
              List.copyOf(hosts.values()), unreadable, isRemoved, network, options, site);
      return new SlurmConfig(
          writer.files(),
          writer.warnings(),
          writer.changes(),
          writer.unusableHosts(),
          writer.absentHosts());
    } catch (UsageException e) {
      throw new InputException("cannot configure Slurm", String.valueOf(e.getMessage()));
    }
  }
}
