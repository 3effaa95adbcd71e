package io.topoplan.slurm.internal.node;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Multiset;
import io.topoplan.input.UsageException;
import io.topoplan.model.Topology;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SlurmOptions.AutoDetect;
import io.topoplan.slurm.SocketLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A node's settings with either meaning of a socket. Before Slurm 25.11 the meaning is the same on
 * the whole cluster, so it can be chosen only when all nodes are read.
 *
 * @param byPackage the settings if packages are the sockets
 * @param byNuma the settings if NUMA nodes are; empty if they are unknown or too uneven for that
 * @param leaveOutNames the names in {@link SlurmOptions#leaveOut} that mean one of its GPUs
 */
public record NodeKind(
    NodeSettings byPackage, Optional<NodeSettings> byNuma, List<String> leaveOutNames) {
  /** Works out a node's settings, or throws {@code UsageException} if that would be unsafe. */
  public static NodeKind of(Topology whole, SlurmOptions options, List<String> earlierWarnings) {
    List<String> warnings = new ArrayList<>(earlierWarnings);
    UsedGpus used = UsedGpus.of(whole, options, warnings);
    Topology node = used.node();
    node.diagnostics().stream()
        .filter(diagnostic -> diagnostic.kind().isFault())
        .forEach(diagnostic -> warnings.add(diagnostic.text()));
    List<String> names =
        options.leaveOut().stream()
            .filter(name -> whole.gpus().stream().anyMatch(gpu -> UsedGpus.isNamed(gpu, name)))
            .toList();
    NodeSettings byPackage =
        NodeSettings.of(used, new SocketMap(node, options, false), options, warnings);
    SocketLayout packages = byPackage.layout();
    if (packages != null && node.cpus().complete() && numaCount(node) == packages.sockets()) {
      return new NodeKind(byPackage, Optional.of(byPackage), names);
    }
    try {
      SocketMap numa = new SocketMap(node, options, true);
      return new NodeKind(
          byPackage, Optional.of(NodeSettings.of(used, numa, options, warnings)), names);
    } catch (UsageException e) {
      if (options.numaAsSocket() == SlurmOptions.When.ALWAYS) {
        throw e;
      }
      return new NodeKind(byPackage, Optional.empty(), names);
    }
  }

  static long numaCount(Topology node) {
    return node.numaNodes().stream().filter(numa -> !numa.lacksCpus()).count();
  }

  /**
   * Returns whether NUMA sockets give jobs nearer cores at no cost, which they do if each holds
   * equally many GPUs. Otherwise some cores would be near no GPU.
   */
  public boolean gainsFromNuma() {
    NodeSettings numa = byNuma.filter(NodeSettings::hasNumaSockets).orElse(null);
    if (numa == null || !(numa.hasCores() || numa.autoDetect() != AutoDetect.OFF)) {
      return false;
    }
    Multiset<Integer> devices = numa.devicesBySocket();
    return devices.elementSet().size() == requireNonNull(numa.layout()).sockets()
        && devices.entrySet().stream().map(Multiset.Entry::getCount).distinct().count() == 1;
  }

  /** Returns whether NUMA sockets are known to leave its jobs no worse off. */
  public boolean toleratesNuma() {
    return gainsFromNuma()
        || byNuma.filter(numa -> !numa.hasNumaSockets() || !numa.hasGpus()).isPresent();
  }
}
