package io.topoplan.audit.internal.source.slurm;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableMap;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.GresLine;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.internal.SafeText;
import io.topoplan.model.CpuSet;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SocketLayout;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads a node's line in slurm.conf and its lines in gres.conf, as slurmd would. */
public final class NodeConfigReader {
  private static final Pattern DECLARED =
      Pattern.compile("(?i)gpu(?::([^:,(]++))??(?::no_consume)?(?::(\\d{1,6}))?(?:\\(.*\\))?");

  private NodeConfigReader() {}

  /** Returns the node without its hardware, which the join adds. */
  public static ConfiguredNode read(
      List<String> hosts, Optional<ConfigLine> line, List<ConfigLine> gres) throws InputException {
    Optional<SocketLayout> layout = line.isPresent() ? layout(line.get()) : Optional.empty();
    Map<Optional<String>, Integer> declared = new LinkedHashMap<>();
    for (String entry :
        Splitter.on(',').split(line.flatMap(found -> found.get("Gres")).orElse(""))) {
      Matcher gpus = DECLARED.matcher(entry);
      if (gpus.matches()) {
        declared.merge(
            Optional.ofNullable(gpus.group(1)).map(Ascii::toLowerCase),
            Integer.valueOf(requireNonNullElse(gpus.group(2), "1")),
            Integer::sum);
      }
    }
    Optional<String> autoDetect =
        gres.stream()
            .flatMap(each -> each.get("AutoDetect").stream())
            .reduce((earlier, later) -> later)
            .map(Ascii::toLowerCase)
            .filter(plugin -> !plugin.equals("off"));
    // Lines without NodeName= also reach the nodes that have no GPUs, and mean nothing there.
    boolean hasNoGpus = line.isPresent() && declared.isEmpty();
    List<GresLine> gpuLines = new ArrayList<>();
    for (ConfigLine each : gres) {
      if (each.get("Name").orElse("").equalsIgnoreCase("gpu")
          && (!hasNoGpus || each.get("NodeName").isPresent())) {
        gpuLines.add(gresLine(each));
      }
    }
    return new ConfiguredNode(
        List.copyOf(hosts),
        line,
        layout,
        ImmutableMap.copyOf(declared),
        autoDetect,
        List.copyOf(gpuLines),
        false,
        Optional.empty());
  }

  /**
   * Reads a node line's layout. Despite its manual, Slurm takes {@code Sockets} as the total of all
   * boards, and without it derives the sockets from {@code CPUs}.
   */
  private static Optional<SocketLayout> layout(ConfigLine line) throws InputException {
    int cores = number(line, "CoresPerSocket").orElse(1);
    int threads = number(line, "ThreadsPerCore").orElse(1);
    Optional<Integer> procs = number(line, "Procs");
    Optional<Integer> cpus = number(line, "CPUs").or(() -> procs);
    int boards = number(line, "Boards").orElse(1);
    Optional<Integer> perBoard = number(line, "SocketsPerBoard");
    Optional<Integer> sockets =
        perBoard.isPresent() ? Optional.of(boards * perBoard.get()) : number(line, "Sockets");
    int perSocket = cores * threads;
    if (sockets.isEmpty() && cpus.isEmpty() && perSocket == 1) {
      return Optional.empty();
    }
    int derived = cpus.filter(n -> n % perSocket == 0).map(n -> n / perSocket).orElse(boards);
    try {
      return Optional.of(new SocketLayout(sockets.orElse(derived), cores, threads));
    } catch (UsageException e) {
      throw malformed(line, e.getMessage());
    }
  }

  private static GresLine gresLine(ConfigLine line) throws InputException {
    try {
      List<String> files = HostList.expand(line.get("File").or(() -> line.get("Files")).orElse(""));
      return new GresLine(
          line,
          line.get("Type").filter(type -> !type.isEmpty()).map(Ascii::toLowerCase),
          files,
          files.isEmpty() ? number(line, "Count").orElse(1) : files.size(),
          line.get("Cores")
              .or(() -> line.get("CPUs"))
              .map(list -> CpuSet.parse(CharMatcher.anyOf("[]").removeFrom(list)))
              .filter(cores -> !cores.isEmpty()));
    } catch (UsageException e) {
      throw malformed(line, e.getMessage());
    }
  }

  private static Optional<Integer> number(ConfigLine line, String key) throws InputException {
    String value = line.get(key).orElse(null);
    if (value != null && !value.matches("0*[1-9]\\d{0,3}")) {
      throw malformed(line, key + " must be a number from 1 to 9999, not " + SafeText.quote(value));
    }
    return Optional.ofNullable(value).map(Integer::valueOf);
  }

  private static InputException malformed(ConfigLine line, @Nullable String problem) {
    return new InputException(line.source(), line.number(), String.valueOf(problem));
  }
}
