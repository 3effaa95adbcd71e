package io.topoplan.read.internal.text;

import static io.topoplan.internal.SafeText.quote;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Strings;
import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.internal.Generations;
import io.topoplan.read.internal.facts.CpuFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.NumaFacts;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the summary that plain {@code lscpu} prints, or any part of it. */
final class LscpuReader {
  private static final String TOTAL = "cpu(s)";
  private static final String ONLINE = "on-line cpu(s) list";
  private static final String OFFLINE = "off-line cpu(s) list";
  private static final String THREADS = "thread(s) per core";
  private static final String CORES = "core(s) per socket";
  private static final String SOCKETS = "socket(s)";
  private static final String NODES = "numa node(s)";
  private static final String ARCHITECTURE = "architecture";
  private static final Set<String> COUNTS = Set.of(THREADS, CORES, SOCKETS);
  private static final Set<String> TOTALS = Set.of(TOTAL, ONLINE, OFFLINE, NODES);
  private static final Pattern NODE_CPUS = Pattern.compile("numa node(\\d+) cpu\\(s\\)");
  private static final Pattern TRANSLATED =
      Pattern.compile(
          "(?!.*(?i:NUMA node\\d+ CPU\\(s\\)|CPU"
              + " op-mode\\(s\\)))[^:\uff1a]{0,40}(?:(?:NUMA[^:\uff1a]{0,20}\\d|\\d[^:\uff1a]{0,20}NUMA)[^:\uff1a]{0,20}[:\uff1a]"
              + " ?\\d+[,-][\\d,-]++|[:\uff1a] ?32-bit, 64-bit)");
  private static final CharMatcher LIST_CHARACTER = CharMatcher.anyOf("0123456789,-:");

  /** Each field's line, holding the value alone. */
  private final Map<String, Line> fields = new LinkedHashMap<>();

  /** The CPUID vendor, family and model. */
  private final Map<String, String> identity = new HashMap<>();

  /** Whether the counts are given once for each kind of core, as on big.LITTLE. */
  private boolean hybrid;

  private LscpuReader() {}

  static List<Facts> read(PastedText text) throws InputException {
    LscpuReader reader = new LscpuReader();
    reader.collect(text);
    List<Map.Entry<String, Line>> translated =
        reader.fields.containsKey(THREADS) && reader.fields.containsKey(NODES)
            ? List.of()
            : TranslatedLscpu.fields(text.lines());
    if (!translated.isEmpty()) {
      return readFields(text, translated);
    }
    noticeOtherLanguage(text);
    return reader.finish(text);
  }

  /** Reads fields that are already split: each name, with a line that holds just its value. */
  static List<Facts> readFields(PastedText text, List<Map.Entry<String, Line>> fields)
      throws InputException {
    LscpuReader reader = new LscpuReader();
    for (Map.Entry<String, Line> field : fields) {
      reader.put(keyOf(field.getKey()), field.getValue());
    }
    return reader.finish(text);
  }

  private List<Facts> finish(PastedText text) throws InputException {
    boolean found =
        fields.keySet().stream().anyMatch(NODE_CPUS.asMatchPredicate())
            || fields.containsKey(ONLINE)
            || (fields.containsKey(TOTAL) && fields.containsKey(THREADS));
    return found ? List.of(facts(text)) : List.of();
  }

  /** Returns what stands before the colon, in lower case. */
  private static String keyOf(String text) {
    return Ascii.toLowerCase(text.substring(0, Math.max(0, text.indexOf(':'))).strip());
  }

  private static boolean isAboutCpus(String key) {
    return COUNTS.contains(key) || TOTALS.contains(key) || NODE_CPUS.matcher(key).matches();
  }

  /** Reports what is left of lscpu's output in another language as skipped. */
  private static void noticeOtherLanguage(PastedText text) {
    for (Line line : text.lines()) {
      if ((line.text().contains("NUMA") || line.text().contains("-bit"))
          && TRANSLATED.matcher(line.text()).matches()) {
        text.notice(line, "skipped lscpu's output, which is not in English; run `LC_ALL=C lscpu`");
        return;
      }
    }
  }

  private void collect(PastedText text) throws InputException {
    List<Line> lines = text.lines().stream().filter(line -> !line.text().isEmpty()).toList();
    for (int i = 0; i < lines.size(); i++) {
      Line line = lines.get(i);
      String key = keyOf(line.text());
      StringBuilder value =
          new StringBuilder(line.text().substring(line.text().indexOf(':') + 1).strip());
      if (isAboutCpus(key)) {
        i = appendWrapped(text, lines, i, value);
      }
      put(key, line.withText(value.toString()));
    }
  }

  /** Appends the lines onto which lscpu wrapped a list, and returns the position of the last. */
  private static int appendWrapped(
      PastedText text, List<Line> lines, int first, StringBuilder list) {
    StrayLines strays = new StrayLines(text, "lscpu's list of CPUs");
    int last = first;
    for (int at = first + 1;
        list.indexOf(",") >= 0 && at < Math.min(lines.size(), last + StrayLines.MAX_IN_A_ROW);
        at++) {
      Line line = lines.get(at);
      if (line.text().contains("(s)")) {
        break;
      }
      if (isList(line) && (!strays.any() || line.text().contains(","))) {
        strays.tableGoesOn();
        list.append(line.text());
        last = at;
      } else {
        strays.hold(line);
      }
    }
    return last;
  }

  private static boolean isList(Line line) {
    return !line.text().isEmpty()
        && !line.text().startsWith("--")
        && LIST_CHARACTER.matchesAllOf(line.text());
  }

  /** Keeps a field if it is one that topoplan uses. */
  private void put(String key, Line value) throws InputException {
    // The NVIDIA driver prints a "Model" too, but not as a number.
    if (key.equals("vendor id")
        || ((key.equals("cpu family") || key.equals("model"))
            && Ints.tryParse(value.text()) != null)) {
      identity.putIfAbsent(key, value.text());
    }
    Line earlier =
        isAboutCpus(key) || key.equals(ARCHITECTURE) ? fields.putIfAbsent(key, value) : null;
    if (earlier != null && isAboutCpus(key) && !earlier.text().equals(value.text())) {
      if (!COUNTS.contains(key)) {
        throw value.error(
            "lscpu has %s for '%s' here, but %s on line %s"
                .formatted(quote(value.text()), key, quote(earlier.text()), earlier.number()));
      }
      hybrid = true;
    }
  }

  private Facts facts(PastedText text) throws InputException {
    Line first = fields.values().iterator().next();
    Facts facts = first.startFacts(Format.LSCPU);
    CpuSet onNodes = readNodes(facts);
    CpuFacts cpus = facts.cpus;
    Integer total = count(TOTAL);
    cpus.offline = list(OFFLINE);
    cpus.online = list(ONLINE);
    if (cpus.online.isEmpty()) {
      cpus.online = onNodes.isEmpty() && total != null ? firstCpus(total) : onNodes;
      cpus.online = cpus.online.minus(cpus.offline);
    }
    cpus.complete = !cpus.online.isEmpty();
    if (total != null
        && total != cpus.online.size()
        && total != cpus.online.union(cpus.offline).size()) {
      throw requireNonNull(fields.get(TOTAL))
          .error(
              "lscpu counts %s CPUs, but lists %s: %s"
                  .formatted(total, cpus.online.size(), cpus.online));
    }
    checkNodes(text, facts, onNodes);
    readCounts(facts);
    return facts;
  }

  private CpuSet firstCpus(int total) throws InputException {
    return requireNonNull(fields.get(TOTAL))
        .cpuList("CPU(s)", total == 0 ? "" : "0-" + (total - 1));
  }

  private CpuSet readNodes(Facts facts) throws InputException {
    CpuSet all = CpuSet.empty();
    for (Map.Entry<String, Line> field : fields.entrySet()) {
      Matcher key = NODE_CPUS.matcher(field.getKey());
      if (key.matches()) {
        Line line = field.getValue();
        NumaFacts node = facts.numaNode(line.numaId(key.group(1)));
        node.line = line.number();
        node.cpus = line.cpuList("NUMA node" + key.group(1), line.text());
        all = all.union(node.cpus);
      }
    }
    return all;
  }

  private void checkNodes(PastedText text, Facts facts, CpuSet onNodes) throws InputException {
    if (facts.numaNodes.isEmpty()) {
      return;
    }
    int last = facts.numaNodes.values().stream().mapToInt(node -> node.line).max().orElseThrow();
    Integer nodes = count(NODES);
    if (nodes != null && nodes > facts.numaNodes.size()) {
      throw facts.error(
          last,
          "lscpu counts %s NUMA nodes, but lists %s; it is cut short"
              .formatted(nodes, facts.numaNodes.size()));
    }
    CpuSet unlisted = facts.cpus.online.minus(onNodes);
    // A node that is offline leaves its remaining CPUs on none.
    if (!unlisted.isEmpty()
        && facts.cpus.offline.isEmpty()
        && last == text.lines().get(text.lines().size() - 1).number()) {
      throw facts.error(last, "CPUs " + unlisted + " are on no NUMA node; the text is cut short");
    }
    if (!unlisted.isEmpty()) {
      text.notice(
          new Line(facts.source, last, ""),
          "CPUs " + unlisted + " are in none of lscpu's lists of NUMA nodes");
    }
  }

  private void readCounts(Facts facts) throws InputException {
    CpuFacts cpus = facts.cpus;
    Line architecture = fields.get(ARCHITECTURE);
    cpus.architecture = architecture == null ? null : Ascii.toLowerCase(architecture.text());
    cpus.kind =
        Generations.ofCpu(
            Strings.nullToEmpty(cpus.architecture),
            identity.getOrDefault("vendor id", ""),
            Ints.tryParse(identity.getOrDefault("cpu family", "")),
            Ints.tryParse(identity.getOrDefault("model", "")));
    Integer sockets = count(SOCKETS);
    Integer cores = count(CORES);
    Integer threads = count(THREADS);
    cpus.packageCount = sockets == null || sockets == 0 || hybrid ? null : sockets;
    if (threads == null || threads == 0 || hybrid) {
      return;
    }
    long present = cpus.online.union(cpus.offline).size();
    long product = sockets == null || cores == null ? present : (long) sockets * cores * threads;
    if (product == present || product == cpus.online.size()) {
      cpus.threadsPerCore = threads;
    } else {
      facts.report(
          Diagnostic.Kind.NOTE,
          ("In %s, sockets x cores x threads is %s, not %s, as on a CPU with two kinds of core."
                  + " Its thread count was not used.")
              .formatted(facts.source, product, present));
    }
  }

  private CpuSet list(String key) throws InputException {
    Line field = fields.get(key);
    return field == null ? CpuSet.empty() : field.cpuList(key, field.text());
  }

  /** Returns a count, or null. On Arm, lscpu prints a dash where the firmware gives none. */
  private @Nullable Integer count(String key) throws InputException {
    Line field = fields.get(key);
    return field == null || field.text().equals("-") ? null : field.wholeNumber(key, field.text());
  }
}
