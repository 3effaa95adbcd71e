package io.topoplan.audit.internal.facts;

import com.google.common.base.Ascii;
import com.google.common.collect.Streams;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.SlurmVersion;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Slurm's configuration files, and the groups of nodes that they describe. */
public record SlurmSite(
    List<ConfiguredNode> nodes,
    List<ConfigFile> slurmConf,
    Optional<ConfigFile> gresConf,
    Optional<ConfigFile> cgroupConf,
    Optional<SlurmVersion> version) {
  /** Returns whether slurm.conf seems complete, so that a missing key is really unset. */
  public boolean isComplete() {
    return Stream.of("TaskPlugin", "SlurmctldHost", "ControlMachine", "ClusterName", "SelectType")
        .anyMatch(key -> setting(key).isPresent());
  }

  /**
   * Returns whether it names its cluster or controller, and so is not an excerpt that lacks lines.
   */
  public boolean isWhole() {
    return Stream.of("SlurmctldHost", "ControlMachine", "ClusterName")
        .anyMatch(key -> setting(key).isPresent());
  }

  /**
   * Returns the lines of slurm.conf. Those of a part that was both given and included come once.
   */
  public List<ConfigLine> lines() {
    Stream<ConfigLine> all = slurmConf.stream().flatMap(file -> file.lines().stream());
    return Groups.by(
            all, line -> List.of(line.source().replaceFirst(".*/", ""), line.number(), line.text()))
        .stream()
        .map(same -> same.get(0))
        .toList();
  }

  /** Returns the last line of slurm.conf that gives a setting. */
  public Optional<ConfigLine> lineSetting(String key) {
    return Streams.findLast(slurmConf.stream().flatMap(file -> file.linesSetting(key).stream()));
  }

  public List<ConfigLine> gresLines() {
    return gresConf.map(ConfigFile::lines).orElse(List.of());
  }

  /** Returns the last value that slurm.conf gives a key. */
  public Optional<String> setting(String key) {
    return lineSetting(key).flatMap(line -> line.get(key));
  }

  /** Returns whether Slurm is told to treat a node's NUMA nodes or L3 caches as sockets. */
  public boolean splitsSockets(ConfiguredNode node) {
    return Stream.concat(
            setting("SlurmdParameters").stream(),
            node.line().flatMap(line -> line.get("Parameters")).stream())
        .anyMatch(parameters -> Ascii.toLowerCase(parameters).contains("_as_socket"));
  }
}
