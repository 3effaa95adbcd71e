package io.topoplan.slurm.internal.generate;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Network;
import io.topoplan.model.internal.network.CablingFault;
import io.topoplan.model.internal.network.LeafComparison;
import io.topoplan.model.internal.network.Majority;
import io.topoplan.model.internal.network.NetworkLayout;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmConfig;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.TopologyConf;
import io.topoplan.slurm.internal.SlurmFeature;
import io.topoplan.slurm.internal.site.Site;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Writes topology.conf and, for a Slurm that reads it, topology.yaml. */
public final class TopologyWriter {
  static final String CONF = "topology.conf";
  static final String YAML = "topology.yaml";

  private final SlurmOptions options;
  private final Site site;
  private final Set<String> hosts;
  private final NetworkLayout layout;
  private final Optional<Network> earlier;
  private final Optional<SwitchTree> tree;
  private final Map<String, List<String>> blocks = new LinkedHashMap<>();
  private final List<String> warnings = new ArrayList<>();
  private final boolean blocksLead;

  /** Takes a network that is joined to the hosts, and all that the files are to have. */
  public TopologyWriter(Network network, Set<String> hosts, SlurmOptions options, Site site)
      throws InputException {
    this.options = options;
    this.site = site;
    this.hosts = hosts;
    this.earlier = site.topology();
    this.layout = new NetworkLayout(network.withoutBlocks());
    Map<String, Network.Switch> before =
        earlier.map(known -> LeafComparison.leaves(known.withoutBlocks())).orElse(Map.of());
    this.tree =
        Optional.of(new SwitchTree(layout, hosts, before)).filter(known -> known.islands > 0);
    network
        .blocks()
        .forEach((block, members) -> addBlock(members.stream().filter(hosts::contains).toList()));
    checkUsage(
        tree.isPresent() || !blocks.isEmpty(),
        "the network has none of the hosts %s; it has %s",
        shortList(hosts),
        network.hosts().isEmpty() ? "no port that names a host" : shortList(network.hosts()));
    this.blocksLead = decideOnBlocks();
    checkUsage(
        blocksLead || tree.isPresent(),
        "this Slurm has no blocks, which came with 23.11; give --switches for a tree");
    tree.ifPresent(this::warnOf);
  }

  private static String shortList(Collection<String> hosts) {
    return Ascii.truncate(HostList.collapse(hosts), 200, "...");
  }

  private void addBlock(List<String> members) {
    if (!members.isEmpty()) {
      blocks.put("block" + (blocks.size() + 1), members);
    }
  }

  /** topology.conf holds either a tree or blocks. It takes blocks if most hosts are in one. */
  private boolean decideOnBlocks() {
    Set<String> outside =
        Sets.difference(hosts, ImmutableSet.copyOf(Iterables.concat(blocks.values())));
    if (blocks.isEmpty()
        || SlurmFeature.BLOCKS.isMissingFrom(options.version())
        || (tree.isPresent() && 2 * outside.size() >= hosts.size())) {
      if (!blocks.isEmpty()) {
        warnings.add(
            "Slurm will not know the NVLink domains of several hosts"
                + (writesYaml()
                    ? " unless their partition has Topology=blocks."
                    : ". From 25.05 it can, beside the tree."));
      }
      return false;
    }
    if (!outside.isEmpty()) {
      warnings.add(
          "No NVLink domain is known for "
              + shortList(outside)
              + ", which go in the block 'others'. `topoplan audit --fleet` says whether their GPUs"
              + " have joined one.");
    }
    return true;
  }

  private void warnOf(SwitchTree known) {
    if (!known.unseen.isEmpty()) {
      warnings.add(
          "The network does not show "
              + shortList(known.unseen)
              + ". They get a leaf of their own, so that they can run jobs.");
    }
    if (!known.kept.isEmpty()) {
      warnings.add(
          "The network does not show "
              + shortList(known.kept)
              + ". They stay with the hosts that they were with.");
    }
    if (known.islands > 1) {
      warnings.add(
          "The network has "
              + known.islands
              + " parts that nothing joins, and no job can span two.");
    }
    Set<String> strangers = Sets.difference(Set.copyOf(layout.network.hosts()), hosts);
    if (!strangers.isEmpty()) {
      warnings.add(
          "Left out of "
              + CONF
              + ", as they are not known to be nodes: "
              + shortList(strangers)
              + ".");
    }
    List<CablingFault> faults = CablingFault.findAll(layout);
    Predicate<CablingFault> isUnnamed = fault -> fault.kind() == CablingFault.Kind.IB_PORT_UNNAMED;
    faults.stream()
        .filter(isUnnamed)
        .filter(fault -> fault.host().isEmpty())
        .forEach(fault -> warnings.add(fault.text()));
    long others =
        faults.stream().filter(isUnnamed.negate().or(fault -> fault.host().isPresent())).count();
    if (others > 0) {
      warnings.add(
          "The fabric has "
              + Plurals.count(others, "fault")
              + ", which `topoplan audit --switches` names. Each host is where most of its cables"
              + " lead.");
    }
  }

  /** A topology.yaml that is there already would override any topology.conf. */
  private boolean writesYaml() {
    return SlurmFeature.TOPOLOGY_YAML.isIn(options.version()) || site.hasTopologyYaml();
  }

  /** Returns the value of {@code TopologyPlugin}. */
  String plugin() {
    return blocksLead ? "topology/block" : "topology/tree";
  }

  public Map<String, String> files() {
    Map<String, String> files = new LinkedHashMap<>();
    files.put(
        CONF,
        "# "
            + Site.HEADING
            + ". It needs TopologyPlugin="
            + plugin()
            + " in slurm.conf.\n"
            + (blocksLead ? blockLines() : treeLines()));
    if (writesYaml()) {
      files.put(
          YAML,
          "# "
              + Site.HEADING
              + ". From 25.05, Slurm reads this in place of "
              + CONF
              + ".\n---\n"
              + tree.map(this::treeYaml).orElse("")
              + (blocks.isEmpty() ? "" : blockYaml()));
    }
    return files;
  }

  /** Returns the files with the steps to install them, for when nothing else is written. */
  public Map<String, String> filesAlone() {
    return ImmutableMap.<String, String>builder()
        .putAll(files())
        .put("README.txt", InstallSteps.ofTopology(this))
        .buildOrThrow();
  }

  private String treeLines() {
    StringBuilder text = new StringBuilder();
    for (SwitchTree.Line line : tree.orElseThrow().lines) {
      text.append(ConfText.comment(line.comment().replace('\\', '/')))
          .append("SwitchName=" + line.name())
          .append(
              line.hosts().isEmpty()
                  ? " Switches=" + HostList.collapse(line.switches())
                  : " Nodes=" + HostList.collapse(line.hosts()))
          .append('\n');
    }
    return text.toString();
  }

  private String treeYaml(SwitchTree known) {
    StringBuilder text =
        new StringBuilder(
            "- topology: tree\n  cluster_default: " + !blocksLead + "\n  tree:\n    switches:\n");
    known.lines.forEach(
        line ->
            text.append(
                item(
                    "switch",
                    line.name(),
                    line.hosts().isEmpty() ? "children" : "nodes",
                    line.hosts().isEmpty() ? line.switches() : line.hosts())));
    return text.toString();
  }

  /** The names are safe, and the quotes keep one such as {@code no} from becoming a boolean. */
  private static String item(String kind, String name, String key, List<String> members) {
    return "      - %s: \"%s\"\n        %s: \"%s\"\n"
        .formatted(kind, name, key, HostList.collapse(members));
  }

  private Map<String, List<String>> allBlocks() {
    Map<String, List<String>> all = new LinkedHashMap<>(blocks);
    List<String> outside =
        List.copyOf(Sets.difference(hosts, ImmutableSet.copyOf(Iterables.concat(blocks.values()))));
    if (blocksLead && !outside.isEmpty()) {
      all.put("others", outside);
    }
    return all;
  }

  /**
   * A job up to this size stays in one block. Where Slurm allows it, a short rack does not set it.
   */
  private int blockSize() {
    return SlurmFeature.SHORT_BLOCKS.isIn(options.version())
        ? Majority.commonest(blocks.values().stream().map(List::size)).orElseThrow()
        : allBlocks().values().stream().mapToInt(List::size).min().orElseThrow();
  }

  private String blockLines() {
    StringBuilder text = new StringBuilder();
    allBlocks()
        .forEach(
            (name, members) ->
                text.append("BlockName=" + name + " Nodes=" + HostList.collapse(members) + "\n"));
    return text + "BlockSizes=" + blockSize() + "\n";
  }

  private String blockYaml() {
    StringBuilder text =
        new StringBuilder(
            "- topology: blocks\n  cluster_default: "
                + blocksLead
                + "\n  block:\n    block_sizes: ["
                + blockSize()
                + "]\n    blocks:\n");
    allBlocks().forEach((name, members) -> text.append(item("block", name, "nodes", members)));
    return text.toString();
  }

  public List<String> warnings() {
    return warnings;
  }

  /** Returns how the earlier file differs. Names, and the levels above the leaves, do not count. */
  public List<SlurmConfig.Change> changes() throws InputException {
    if (earlier.isEmpty()) {
      return List.of(new SlurmConfig.Change(CONF, "there is none yet"));
    }
    Network written =
        TopologyConf.read(Source.of(CONF, requireNonNull(files().get(writesYaml() ? YAML : CONF))));
    List<String> texts = new ArrayList<>();
    Set<String> lacking = Sets.difference(hosts, Set.copyOf(earlier.get().hosts()));
    if (!lacking.isEmpty()) {
      texts.add(HostList.collapse(lacking) + ": not in it");
    }
    Set<String> repeated = LeafComparison.underSeveralLeaves(earlier.get()).keySet();
    if (!repeated.isEmpty()) {
      texts.add(HostList.collapse(repeated) + ": under several leaves");
    }
    LeafComparison.misplaced(LeafComparison.leaves(earlier.get()), LeafComparison.leaves(written))
        .forEach(
            wrong ->
                texts.add(
                    HostList.collapse(wrong.hosts())
                        + ": under "
                        + wrong.configured().name()
                        + ", and cabled to "
                        + wrong.real().name()));
    return Lists.transform(texts, text -> new SlurmConfig.Change(CONF, SafeText.printable(text)));
  }
}
