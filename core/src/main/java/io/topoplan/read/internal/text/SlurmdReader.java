package io.topoplan.read.internal.text;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Ascii;
import com.google.common.base.Strings;
import com.google.common.math.IntMath;
import io.topoplan.input.InputException;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToIntFunction;
import java.util.regex.Pattern;

/**
 * Reads {@code slurmd -C}: the node's name, its counts of sockets, cores and threads, and its
 * memory.
 */
final class SlurmdReader {
  private static final Pattern FIELD = Pattern.compile("(\\w++)=(\\S*+)");

  private static final Pattern GPUS = Pattern.compile("gpu(?::[^:,]++)?:(\\d{1,4})(?=,|$)");

  private SlurmdReader() {}

  static List<Facts> read(PastedText text) throws InputException {
    List<Facts> found = new ArrayList<>();
    for (Line line : text.lines()) {
      if (Ascii.toLowerCase(line.text()).startsWith("nodename=")) {
        Map<String, String> fields = new HashMap<>();
        FIELD
            .matcher(line.text())
            .results()
            .forEach(field -> fields.put(Ascii.toLowerCase(field.group(1)), field.group(2)));
        // A line of slurm.conf is a claim, and may be the very mistake; slurmd prints all of these.
        if (fields
            .keySet()
            .containsAll(
                List.of("cpus", "boards", "socketsperboard", "corespersocket", "threadspercore"))) {
          Facts facts = facts(line, fields);
          if (!found.isEmpty() && !Objects.equals(facts.hostName, found.get(0).hostName)) {
            throw line.error(
                "this is a second host; for several, give each a file of its own in a --fleet"
                    + " folder");
          }
          found.add(facts);
        } else if (fields.containsKey("boards") && fields.containsKey("cpus")) {
          text.notice(line, "skipped a node line that lacks some of what `slurmd -C` prints");
        }
      }
    }
    return found;
  }

  private static Facts facts(Line line, Map<String, String> fields) throws InputException {
    Map<String, Integer> counts = new HashMap<>();
    for (String key :
        List.of(
            "cpus",
            "boards",
            "socketsperboard",
            "corespersocket",
            "threadspercore",
            "realmemory")) {
      counts.put(key, line.wholeNumber(key, fields.getOrDefault(key, "0")));
    }
    ToIntFunction<String> count = key -> requireNonNull(counts.get(key));
    int cpus = count.applyAsInt("cpus");
    int sockets =
        IntMath.saturatedMultiply(count.applyAsInt("boards"), count.applyAsInt("socketsperboard"));
    int threads = count.applyAsInt("threadspercore");
    if (cpus == 0
        || cpus
            != IntMath.saturatedMultiply(
                sockets, IntMath.saturatedMultiply(count.applyAsInt("corespersocket"), threads))) {
      throw line.error(
          "CPUs="
              + cpus
              + " is not sockets x cores x threads; are some CPUs offline, or of another kind?");
    }
    Facts facts = new Facts(Format.SLURMD, line.source(), line.number());
    facts.hostName = Strings.emptyToNull(fields.get("nodename"));
    facts.cpus.online = line.cpuList("CPUs", "0-" + (cpus - 1));
    facts.cpus.complete = true;
    // From 25.11, slurmd can be asked to count NUMA nodes or caches as sockets, and says so.
    facts.cpus.packageCount =
        fields.getOrDefault("parameters", "").contains("_as_socket") ? null : sockets;
    facts.cpus.threadsPerCore = threads;
    long mebibytes = count.applyAsInt("realmemory");
    facts.memoryBytes = mebibytes == 0 ? null : mebibytes << 20;
    int gpus =
        GPUS.matcher(fields.getOrDefault("gres", ""))
            .results()
            .mapToInt(found -> Integer.parseInt(found.group(1)))
            .sum();
    facts.gpuCount = gpus == 0 ? null : gpus;
    return facts;
  }
}
