package io.topoplan.read.internal.text;

import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Iterables;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds lscpu's fields in any language. Translations keep the word NUMA, the values and their
 * order, and the counts of threads, cores and sockets are the three in a row that multiply to the
 * CPUs.
 */
final class TranslatedLscpu {
  private static final Pattern FIELD = Pattern.compile("([^:\uff1a]{1,80})[:\uff1a] ?(.*)");
  private static final Pattern NODE =
      Pattern.compile("\\D*?NUMA\\D*+(\\d{1,4})\\D*+|\\D*+(\\d{1,4})\\D*NUMA\\D*+");
  private static final Pattern CPU_VENDOR =
      Pattern.compile("GenuineIntel|AuthenticAMD|HygonGenuine|ARM");

  /** How far above the NUMA nodes the output starts, with its flags wrapped. */
  private static final int REACH = 120;

  private TranslatedLscpu() {}

  /** Returns the fields under their English names, or none unless they add up. */
  static List<Map.Entry<String, Line>> fields(List<Line> lines) throws InputException {
    List<Map.Entry<String, Line>> fields = new ArrayList<>();
    CpuSet cpus = CpuSet.empty();
    int first = -1;
    for (int i = 0; i < lines.size(); i++) {
      Line line = lines.get(i);
      Matcher field = line.text().contains("NUMA") ? FIELD.matcher(line.text()) : null;
      Matcher node =
          field != null && field.matches() && field.group(2).matches("[\\d,-]*+")
              ? NODE.matcher(field.group(1))
              : null;
      if (field != null && node != null && node.matches()) {
        first = first < 0 ? i : first;
        cpus = cpus.union(line.cpuList("NUMA node", field.group(2)));
        fields.add(
            Map.entry(
                "NUMA node" + requireNonNullElse(node.group(1), node.group(2)) + " CPU(s):",
                line.withText(field.group(2))));
      }
    }
    List<Line> values = new ArrayList<>();
    for (Line line :
        first < 0 ? List.<Line>of() : lines.subList(Math.max(0, first - REACH), first)) {
      Matcher field = FIELD.matcher(line.text());
      if (field.matches()) {
        values.add(line.withText(field.group(2)));
      }
    }
    return addCounts(values, cpus, fields) ? withIdentity(values, fields) : List.of();
  }

  private static boolean addCounts(
      List<Line> values, CpuSet cpus, List<Map.Entry<String, Line>> fields) {
    List<Long> numbers =
        values.stream()
            .map(value -> value.text().matches("\\d{1,5}") ? Long.parseLong(value.text()) : 0)
            .toList();
    int list = Iterables.indexOf(values, value -> value.text().equals(cpus.toString()));
    for (int i = values.size() - 3; list >= 0 && i > list; i--) {
      // Older versions have the number of NUMA nodes after the three, and newer ones the stepping.
      boolean isFirstOfFour =
          numbers.get(i - 1) * numbers.get(i) * numbers.get(i + 1) == cpus.size()
              && numbers.get(i - 1) <= 8
              && i - 1 > list;
      if (numbers.get(i) <= 8
          && numbers.get(i) * numbers.get(i + 1) * numbers.get(i + 2) == cpus.size()
          && !isFirstOfFour) {
        fields.add(0, Map.entry("On-line CPU(s) list:", values.get(list)));
        fields.add(Map.entry("Thread(s) per core:", values.get(i)));
        fields.add(Map.entry("Core(s) per socket:", values.get(i + 1)));
        fields.add(Map.entry("Socket(s):", values.get(i + 2)));
        return true;
      }
    }
    return false;
  }

  /** The family and the model are the first two numbers after the vendor. */
  private static List<Map.Entry<String, Line>> withIdentity(
      List<Line> values, List<Map.Entry<String, Line>> fields) {
    values.stream()
        .filter(value -> value.text().matches("x86_64|aarch64|ppc64le"))
        .limit(1)
        .forEach(value -> fields.add(Map.entry("Architecture:", value)));
    List<Line> rest =
        values.stream().dropWhile(value -> !CPU_VENDOR.matcher(value.text()).matches()).toList();
    List<Line> numbers = rest.stream().filter(value -> value.text().matches("\\d+")).toList();
    if (numbers.size() >= 2) {
      fields.addAll(
          List.of(
              Map.entry("Vendor ID:", rest.get(0)),
              Map.entry("CPU family:", numbers.get(0)),
              Map.entry("Model:", numbers.get(1))));
    }
    return fields;
  }
}
