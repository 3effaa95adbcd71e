package io.topoplan.slurm.internal.generate;

import com.google.common.collect.ImmutableMultiset;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.internal.GpuTypes;
import io.topoplan.slurm.internal.node.NodeSettings;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * Hosts that share their lines in slurm.conf and gres.conf.
 *
 * @param hosts their names; none for one node whose name is unknown
 * @param types the type of each device; none if they have no types
 * @param realMemory what Slurm is told that each has, in MiB; 0 if that is unknown
 */
record NodeGroup(
    List<String> hosts, NodeSettings kind, List<String> types, SiteKeys siteKeys, long realMemory) {
  String names() {
    return HostList.collapse(hosts);
  }

  /** Returns what must be given before this group can have a node line. */
  List<String> missing() {
    List<String> missing = new ArrayList<>();
    if (hosts.isEmpty()) {
      missing.add("its name (--nodes)");
    }
    missing.addAll(missing(kind, realMemory));
    return missing;
  }

  static List<String> missing(NodeSettings kind, long realMemory) {
    List<String> missing = new ArrayList<>();
    if (kind.layout() == null) {
      missing.add("its layout (add the output of `slurmd -C`, or give --layout)");
    }
    if (realMemory == 0) {
      missing.add("its memory (add the output of `slurmd -C`, or give --memory)");
    }
    missing.addAll(kind.missing());
    return missing;
  }

  /** Returns the items of {@code Gres=} that count its GPUs. */
  List<String> gpuGres() {
    if (types.isEmpty()) {
      return kind.hasGpus()
          ? List.of("gpu:" + (kind.devices().isEmpty() ? "?" : kind.devices().size()))
          : List.of();
    }
    return ImmutableMultiset.copyOf(types).entrySet().stream()
        .map(type -> "gpu:" + type.getElement() + ":" + type.getCount())
        .toList();
  }

  /** Returns the names of its GPUs' models, as features and partitions spell them. */
  List<String> modelNames() {
    List<String> whole =
        types.stream().filter(type -> !GpuTypes.isMigProfile(type)).distinct().toList();
    return whole.isEmpty()
        ? kind.devices().stream()
            .flatMap(device -> device.model().flatMap(GpuTypes::brief).stream())
            .distinct()
            .toList()
        : whole;
  }

  /**
   * Returns how many shards its GPUs are also offered as. MIG instances are not divided further.
   */
  int shards(SlurmOptions options) {
    return kind.features().contains("mig") ? 0 : options.shardsPerGpu() * kind.devices().size();
  }

  /** Names the first thing in which this group's hardware differs from another's, if any does. */
  Optional<String> differenceFrom(NodeGroup usual) {
    if (!gpuGres().equals(usual.gpuGres())) {
      return contrast("Gres", String.join(",", gpuGres()), String.join(",", usual.gpuGres()));
    }
    if (!Objects.equals(kind.layout(), usual.kind.layout())) {
      return contrast(
          "the layout",
          Objects.toString(kind.layout(), ""),
          Objects.toString(usual.kind.layout(), ""));
    }
    if (!kind.devices().equals(usual.kind.devices())) {
      return Optional.of("the GPUs' device files, sockets or links are not the same");
    }
    return realMemory == usual.realMemory
        ? Optional.empty()
        : contrast("RealMemory", String.valueOf(realMemory), String.valueOf(usual.realMemory));
  }

  private static Optional<String> contrast(String what, String own, String usual) {
    return Optional.of(
        "%s is %s, not %s"
            .formatted(
                what, own.isEmpty() ? "left out" : own, usual.isEmpty() ? "left out" : usual));
  }
}
