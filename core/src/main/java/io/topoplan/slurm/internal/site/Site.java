package io.topoplan.slurm.internal.site;

import com.google.common.collect.Streams;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.UsageException;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Network;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmVersion;
import io.topoplan.slurm.TopologyConf;
import io.topoplan.slurm.internal.SlurmFeature;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The configuration that exists already: the site's own, and what an earlier run of topoplan wrote.
 * The site's is fitted and never replaced. The earlier run's is replaced, apart from the lines of
 * hosts that were not read.
 */
public final class Site {
  /** How each generated file starts, after its comment sign. */
  public static final String HEADING = "Written by topoplan";

  private final @Nullable Path path;
  private final @Nullable ConfigFile slurmConf;

  /** The lines of slurm.conf and its included files that topoplan did not write. */
  private final List<ConfigLine> ownLines;

  private final NodeFiles own;
  private final NodeFiles earlier;
  private final List<ConfigLine> earlierSettings;
  private final @Nullable Source gres;

  /** Finds the files of an earlier run, if those count that are not installed. */
  private final @Nullable Function<String, Path> folder;

  private Site(
      @Nullable Path path,
      @Nullable ConfigFile slurmConf,
      List<ConfigLine> ownLines,
      NodeFiles own,
      NodeFiles earlier,
      List<ConfigLine> earlierSettings,
      @Nullable Source gres,
      @Nullable Function<String, Path> folder) {
    this.folder = folder;
    this.path = path;
    this.slurmConf = slurmConf;
    this.ownLines = ownLines;
    this.own = own;
    this.earlier = earlier;
    this.earlierSettings = earlierSettings;
    this.gres = gres;
  }

  /**
   * Reads a cluster's slurm.conf with the files beside it, and an earlier run's files, which are
   * found by their names. Those count only if slurm.conf includes no generated nodes.conf.
   */
  public static Site read(@Nullable Path path, @Nullable Function<String, Path> folder)
      throws InputException {
    ConfigFile slurmConf = path == null ? null : ConfigFile.read(path);
    List<ConfigLine> all = slurmConf == null ? List.of() : slurmConf.lines();
    checkHostLists(all);
    List<ConfigLine> nodes = includedFrom(all, "nodes.conf");
    List<ConfigLine> settings = includedFrom(all, "cluster.conf");
    List<ConfigLine> ownLines =
        all.stream().filter(line -> !nodes.contains(line) && !settings.contains(line)).toList();
    Source gres = path == null ? null : readIfThere(path.resolveSibling("gres.conf"));
    NodeFiles own = new NodeFiles(ownLines, lines(gres));
    if (!nodes.isEmpty() || folder == null) {
      return new Site(
          path,
          slurmConf,
          ownLines,
          own,
          new NodeFiles(nodes, own.gresLines()),
          settings,
          gres,
          null);
    }
    Source earlierGres = readIfGenerated(folder.apply("gres.conf"));
    List<ConfigLine> earlierNodes =
        lines(readIfGenerated(folder.apply(freeName(path, "nodes.conf"))));
    checkHostLists(earlierNodes);
    return new Site(
        path,
        slurmConf,
        ownLines,
        own,
        new NodeFiles(earlierNodes, lines(earlierGres)),
        path == null ? lines(readIfGenerated(folder.apply("cluster.conf"))) : settings,
        path == null ? earlierGres : gres,
        folder);
  }

  private static String freeName(@Nullable Path slurmConf, String usual) throws InputException {
    Path beside = slurmConf == null ? null : slurmConf.resolveSibling(usual);
    return beside != null && Files.exists(beside) && readIfGenerated(beside) == null
        ? "topoplan-" + usual
        : usual;
  }

  /** Returns the name for a generated file: the usual one, unless a file of the site's has that. */
  public String nameFor(String usual) throws InputException {
    return freeName(path, usual);
  }

  private static void checkHostLists(List<ConfigLine> lines) throws InputException {
    for (ConfigLine line : lines) {
      try {
        HostList.expand(line.get("Nodes").orElse(""));
      } catch (UsageException e) {
        throw new InputException(line.source(), line.number(), String.valueOf(e.getMessage()));
      }
    }
  }

  private static List<ConfigLine> includedFrom(List<ConfigLine> lines, String name)
      throws InputException {
    for (String source : lines.stream().map(ConfigLine::source).distinct().toList()) {
      if (source.endsWith(name) && readIfGenerated(Path.of(source)) != null) {
        return lines.stream().filter(line -> line.source().equals(source)).toList();
      }
    }
    return List.of();
  }

  private static @Nullable Source readIfThere(Path file) throws InputException {
    return Files.isRegularFile(file) ? Source.read(file) : null;
  }

  private static @Nullable Source readIfGenerated(Path file) throws InputException {
    Source source = readIfThere(file);
    return source != null && source.text().contains(HEADING) ? source : null;
  }

  private static List<ConfigLine> lines(@Nullable Source source) throws InputException {
    return source == null ? List.of() : ConfigFile.read(source).lines();
  }

  /** Returns where a line is, as {@code slurm.conf:12}. */
  public static String place(ConfigLine line) {
    return SafeText.printable(line.source()) + ":" + line.number();
  }

  /** Returns the cluster's slurm.conf, if one was read. */
  public Optional<Path> path() {
    return Optional.ofNullable(path);
  }

  /** Returns the nodes and partitions that the site wrote itself. */
  public NodeFiles own() {
    return own;
  }

  /** Returns the nodes and partitions that an earlier run wrote. */
  public NodeFiles earlier() {
    return earlier;
  }

  /**
   * Returns whether the earlier run's files only lie in a folder, and the cluster runs without
   * them.
   */
  public boolean awaitsInstallation() {
    return path != null && folder != null;
  }

  /** Returns whether the earlier run's folder has a file that someone has edited since. */
  public boolean hasEdited(String name) throws InputException {
    Source file = folder == null ? null : readIfThere(folder.apply(name));
    return file != null && Checksum.showsEdits(file);
  }

  /** Returns the files that define a host now. */
  public NodeFiles filesOf(String host) {
    return own.hosts().contains(host) ? own : earlier;
  }

  /** Returns the gres.conf that the new one takes the place of. */
  public Optional<Source> gres() {
    return Optional.ofNullable(gres);
  }

  /** Returns the line on which the site itself gives a global setting. */
  public Optional<ConfigLine> ownLine(String key) {
    return Streams.findLast(
        Stream.ofNullable(slurmConf)
            .flatMap(file -> file.linesSetting(key).stream())
            .filter(ownLines::contains));
  }

  /** Returns the items of a global setting as the site itself gives it. */
  public List<String> ownItems(String key) {
    return NodeFiles.items(ownLine(key).flatMap(line -> line.get(key)));
  }

  /** Returns the items of a global setting in the earlier cluster.conf. */
  public List<String> earlierItems(String key) {
    return earlierSettings.stream()
        .flatMap(line -> NodeFiles.items(line.get(key)).stream())
        .toList();
  }

  /** Returns the lines of the earlier cluster.conf. */
  public List<ConfigLine> earlierSettings() {
    return earlierSettings;
  }

  /** Returns whether the running cluster has this item in a global setting, in any letter case. */
  public boolean has(String key, String item) {
    return slurmConf != null
        && NodeFiles.items(slurmConf.setting(key)).stream().anyMatch(each -> isSame(each, item));
  }

  /** Returns whether two items of a setting are the same. A plugin's kind may be left out. */
  public static boolean isSame(String one, String other) {
    return one.equalsIgnoreCase(other)
        || other.replaceFirst("^(task|select|job_submit)/", "").equalsIgnoreCase(one)
        || one.replaceFirst("^(task|select|job_submit)/", "").equalsIgnoreCase(other);
  }

  /** Returns the {@code DEFAULT} line that a new line of a node or partition inherits from. */
  public Optional<ConfigLine> defaults(String subject) {
    return Optional.ofNullable(slurmConf).flatMap(file -> file.defaults(subject));
  }

  /** Returns a value that a new line of a node or partition inherits. */
  public Optional<String> inherited(String subject, String key) {
    return defaults(subject).flatMap(line -> line.get(key));
  }

  /** Returns whether jobs can ask for GPUs in all of cons_tres's ways, now or on a new cluster. */
  public boolean usesConsTres(Optional<SlurmVersion> version) {
    return slurmConf == null
        || has("SelectType", "select/cons_tres")
        || (slurmConf.setting("SelectType").isEmpty()
            && SlurmFeature.CONS_TRES_BY_DEFAULT.isIn(version));
  }

  /** Returns whether the site has a job_submit.lua of its own, which must not be replaced. */
  public boolean hasOwnSubmitScript() throws InputException {
    Path script = path == null ? null : path.resolveSibling("job_submit.lua");
    if (script == null || !Files.isRegularFile(script)) {
      return ownItems("JobSubmitPlugins").stream().anyMatch(item -> isSame(item, "job_submit/lua"));
    }
    return readIfGenerated(script) == null || hasEditedSubmitScript();
  }

  /** Returns whether the site has added to a generated job_submit.lua. */
  public boolean hasEditedSubmitScript() throws InputException {
    Source script = path == null ? null : readIfThere(path.resolveSibling("job_submit.lua"));
    return script != null && Checksum.showsEdits(script);
  }

  /** Returns the cluster's cgroup.conf, if it has one. */
  public Optional<Source> cgroupConf() throws InputException {
    return Optional.ofNullable(
        path == null ? null : readIfThere(path.resolveSibling("cgroup.conf")));
  }

  /** Returns the topology that is installed or, failing that, the one that an earlier run wrote. */
  public Optional<Network> topology() throws InputException {
    Optional<Path> file =
        path()
            .flatMap(TopologyConf::beside)
            .or(
                () ->
                    Optional.ofNullable(folder)
                        .flatMap(files -> TopologyConf.beside(files.apply("slurm.conf"))));
    try {
      return file.isEmpty() ? Optional.empty() : Optional.of(TopologyConf.read(file.get()));
    } catch (InputException broken) {
      // A file that Slurm would refuse too is a reason to write a new one.
      return Optional.empty();
    }
  }

  public boolean hasTopologyYaml() {
    return (path != null && Files.isRegularFile(path.resolveSibling("topology.yaml")))
        || (folder != null && Files.isRegularFile(folder.apply("topology.yaml")));
  }
}
