package io.topoplan.slurm.internal.generate;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.internal.Spelling;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SlurmOptions.AutoDetect;
import io.topoplan.slurm.internal.SlurmFeature;
import io.topoplan.slurm.internal.node.NodeSettings;
import io.topoplan.slurm.internal.site.NodeFiles;
import io.topoplan.slurm.internal.site.NodeLines;
import io.topoplan.slurm.internal.site.Site;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Writes gres.conf. A cluster has only one, so it holds the existing file's text too, less what
 * that says of the GPUs that were read.
 */
final class GresConf {
  private static final String LEFT_OUT = "display";

  private static final String END = "# End of topoplan's lines.";

  private final Cluster cluster;

  private GresConf(Cluster cluster) {
    this.cluster = cluster;
  }

  static String write(Cluster cluster, String heading) throws InputException {
    GresConf writer = new GresConf(cluster);
    StringBuilder text = new StringBuilder(writer.existing()).append(heading);
    text.append(
        """
        # Keep the order: a line's place is its GPU's index, and must follow the PCI bus.
        # File is by device minor, which need not be the index that nvidia-smi shows.
        # Cores counts Slurm's cores, not Linux CPUs, and must be exactly one socket.
        """);
    if (cluster.groups.stream().anyMatch(group -> group.kind().hasUnequalLinks())) {
      text.append(
          "# Links needs the Lua script. From Slurm 24.05, --gres takes unlinked GPUs without"
              + " it.\n");
    }
    return text + writer.generated() + writer.kept() + END + "\n";
  }

  /**
   * Returns the resource that a left-out GPU becomes, so that cgroups hide it from jobs. Older
   * releases do that only for a resource with a plugin, and the one for NICs does nothing else.
   */
  static String leftOut(SlurmOptions options) {
    return SlurmFeature.CONFINES_ANY_GRES.isMissingFrom(options.version())
        ? "nic:" + LEFT_OUT
        : LEFT_OUT;
  }

  /**
   * Returns whether a resource, given by its name or as an item of {@code Gres=}, is written anew.
   */
  static boolean isGenerated(String resource, String host, Site site, SlurmOptions options) {
    boolean earlier = !site.own().hosts().contains(host);
    return NodeLines.isOf("gpu", resource)
        || ((NodeLines.isOf(LEFT_OUT, resource) || NodeLines.isOf("nic:" + LEFT_OUT, resource))
            && (earlier || !options.leaveOut().isEmpty()))
        || (NodeLines.isOf("shard", resource) && (earlier || options.shardsPerGpu() > 0));
  }

  /** Returns the hosts that an existing line is for, and which of them it is still needed for. */
  private static Map<String, Boolean> stillNeeded(ConfigLine line, Cluster cluster) {
    Site site = cluster.site;
    Optional<String> name = line.get("Name");
    Collection<String> hosts = NodeFiles.hostsOf(line);
    if (hosts.isEmpty() && name.isPresent()) {
      // Without NodeName= it would apply to the new nodes too.
      hosts =
          Sets.filter(
              site.own().hosts(),
              host ->
                  NodeFiles.items(site.own().nodeLine(host).orElseThrow().get("Gres")).stream()
                      .anyMatch(item -> NodeLines.isOf(Ascii.toLowerCase(name.get()), item)));
    }
    return Maps.toMap(
        hosts,
        host ->
            !cluster.removed.contains(host)
                && !cluster.kept.contains(host)
                && !(cluster.read.contains(host)
                    && isGenerated(
                        name.orElse("gpu") + ":" + line.get("Type").orElse(""),
                        host,
                        site,
                        cluster.options)));
  }

  /**
   * Returns what must stand in place of an existing line, if it cannot stay. That may be nothing.
   */
  static Optional<String> replacement(ConfigLine line, Cluster cluster) {
    Map<String, Boolean> hosts = stillNeeded(line, cluster);
    boolean named = line.get("NodeName").isPresent();
    if (named ? !hosts.containsValue(false) : line.get("Name").isEmpty()) {
      return Optional.empty();
    }
    List<String> needing = List.copyOf(Maps.filterValues(hosts, needed -> needed).keySet());
    return Optional.of(needing.isEmpty() ? "" : ConfText.narrowed(line, needing));
  }

  /** Returns the existing file's text, without an earlier run's comments and the replaced lines. */
  private String existing() throws InputException {
    Source source = cluster.site.gres().orElse(null);
    if (source == null) {
      return "";
    }
    List<Optional<String>> lines =
        new ArrayList<>(source.text().lines().map(Optional::of).toList());
    int heading = Iterables.indexOf(lines, line -> line.orElseThrow().contains(Site.HEADING));
    int end = lines.indexOf(Optional.of(END));
    // Without its end mark, a whole generated file ends at the end, and a pasted one at a line.
    for (int index = heading; index >= 0 && index < lines.size(); index++) {
      boolean isComment = lines.get(index).orElseThrow().matches("\\s*(#.*)?");
      if (end >= 0 ? index > end : heading > 0 && !isComment) {
        break;
      }
      lines.set(index, lines.get(index).filter(unused -> !isComment));
    }
    for (ConfigLine line : ConfigFile.read(source).lines()) {
      Optional<String> replacement = replacement(line, cluster);
      if (replacement.isPresent() && line.source().equals(source.name())) {
        Collections.fill(lines.subList(line.number() - 1, line.lastNumber()), Optional.empty());
        lines.set(line.number() - 1, replacement.filter(text -> !text.isEmpty()));
      }
    }
    String text = lines.stream().flatMap(Optional::stream).collect(joining("\n")).strip();
    return text.isEmpty() ? "" : text + "\n\n";
  }

  private String generated() {
    // Groups that differ only in their node lines share these.
    Map<List<Object>, List<NodeGroup>> alike =
        cluster.groups.stream()
            .filter(group -> group.kind().hasGpus())
            .collect(
                groupingBy(
                    group -> List.of(group.kind(), group.types()), LinkedHashMap::new, toList()));
    return alike.values().stream()
        .map(
            groups ->
                "\n"
                    + lines(
                        groups.get(0),
                        groups.stream().flatMap(group -> group.hosts().stream()).toList()))
        .collect(joining());
  }

  private String lines(NodeGroup group, List<String> hosts) {
    NodeSettings kind = group.kind();
    StringBuilder text = new StringBuilder();
    kind.warnings().forEach(warning -> text.append(ConfText.comment(warning)));
    if (kind.devices().isEmpty()) {
      String who = hosts.isEmpty() ? "the node" : HostList.collapse(hosts);
      return text
          + ConfText.comment(
              "No lines can be written for "
                  + who
                  + " without "
                  + String.join("; ", kind.missing())
                  + ".");
    }
    String node = hosts.isEmpty() ? "" : "NodeName=" + HostList.collapse(hosts) + " ";
    if (kind.autoDetect() == AutoDetect.OFF) {
      // A global AutoDetect would find just a NUMA node's cores, and so drain the node.
      String end = hosts.isEmpty() ? "\n" : " AutoDetect=off\n";
      for (int index = 0; index < kind.devices().size(); index++) {
        String type = group.types().isEmpty() ? "" : "Type=" + group.types().get(index) + " ";
        text.append(
            node + "Name=gpu " + type + ConfText.pairs(kind.devices().get(index).settings()) + end);
      }
    } else {
      text.append(node + "AutoDetect=" + Spelling.of(kind.autoDetect()) + "\n");
    }
    kind.leftOutFiles()
        .forEach(
            file ->
                text.append(
                    node
                        + "Name="
                        + leftOut(cluster.options).replace(":", " Type=")
                        + " File="
                        + file
                        + "\n"));
    if (group.shards(cluster.options) > 0) {
      text.append(node + "Name=shard Count=" + group.shards(cluster.options) + "\n");
    }
    return text.toString();
  }

  private String kept() {
    StringBuilder text = new StringBuilder();
    for (ConfigLine line : cluster.site.earlier().gresLines()) {
      List<String> hosts = NodeFiles.hostsOf(line).stream().filter(cluster.kept::contains).toList();
      if (!hosts.isEmpty()) {
        text.append(ConfText.narrowed(line, hosts)).append('\n');
      }
    }
    return text.isEmpty() ? "" : "\n# These nodes were not read, and keep their lines.\n" + text;
  }
}
