package io.topoplan.read.internal.text;

import static com.google.common.math.IntMath.saturatedMultiply;

import com.google.common.base.Ascii;
import com.google.common.base.Strings;
import io.topoplan.input.InputException;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;

/** Reads {@code slurmd -C}: the node's name, memory, and counts of sockets, cores and threads. */
final class SlurmdReader {
  private static final Pattern FIELD = Pattern.compile("(\\w++)=(\\S*+)");
  private static final List<String> COUNTS =
      List.of("cpus", "boards", "socketsperboard", "corespersocket", "threadspercore");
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
        // slurmd prints every count. A line without them is from slurm.conf, which may be wrong.
        if (fields.keySet().containsAll(COUNTS)) {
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

  private static int count(Line line, Map<String, String> fields, String key)
      throws InputException {
    return line.wholeNumber(key, fields.getOrDefault(key, "0"));
  }

  private static Facts facts(Line line, Map<String, String> fields) throws InputException {
    int cpus = count(line, fields, "cpus");
    int sockets =
        saturatedMultiply(count(line, fields, "boards"), count(line, fields, "socketsperboard"));
    int cores = saturatedMultiply(sockets, count(line, fields, "corespersocket"));
    int threads = count(line, fields, "threadspercore");
    long mebibytes = count(line, fields, "realmemory");
    if (cpus == 0 || cpus != saturatedMultiply(cores, threads)) {
      throw line.error(
          "CPUs=%s is not sockets x cores x threads; are some CPUs offline, or of another kind?"
              .formatted(cpus));
    }
    Facts facts = line.startFacts(Format.SLURMD);
    facts.hostName = Strings.emptyToNull(fields.get("nodename"));
    facts.cpus.online = line.cpuList("CPUs", "0-" + (cpus - 1));
    facts.cpus.complete = true;
    // From 25.11, slurmd can be asked to count NUMA nodes or caches as sockets, and says so.
    facts.cpus.packageCount =
        fields.getOrDefault("parameters", "").contains("_as_socket") ? null : sockets;
    facts.cpus.threadsPerCore = threads;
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
