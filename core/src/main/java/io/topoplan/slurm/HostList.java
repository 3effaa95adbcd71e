package io.topoplan.slurm;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Comparator.comparingInt;
import static java.util.Comparator.naturalOrder;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.common.collect.Lists;
import com.google.common.collect.Multimap;
import com.google.common.collect.TreeMultimap;
import io.topoplan.internal.SafeText;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.SortedSet;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Slurm's way to write many host names: {@code gpu[01-16,20],login}. */
public final class HostList {
  /** The most names that one list may expand to. */
  private static final int MAX_NAMES = 100_000;

  private static final Pattern VALID_NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,63}");
  private static final Pattern ITEM = Pattern.compile("(?:[^,\\s\\[\\]]++|\\[[^\\[\\]]*+])++");
  private static final Pattern RANGE = Pattern.compile("(\\d{1,18})(?:-(\\d{1,18}))?");
  private static final Pattern NUMBERED = Pattern.compile("(.*?)(\\d{1,18})");

  private HostList() {}

  /**
   * Returns the names in Slurm's order. Device files such as {@code /dev/nvidia[0-3]} expand too.
   *
   * @throws IllegalArgumentException if the list is malformed, or has over 100,000 names
   */
  public static List<String> expand(String list) {
    checkUsage(
        ITEM.matcher(list).replaceAll("").matches("[,\\s]*"),
        "the brackets in %s do not match",
        SafeText.quote(list));
    List<String> names = new ArrayList<>();
    for (Matcher item = ITEM.matcher(list); item.find(); ) {
      checkUsage(
          CharMatcher.is('[').countIn(item.group()) <= 8,
          "%s has too many brackets",
          SafeText.quote(item.group()));
      names.addAll(expandItem(item.group(), MAX_NAMES - names.size()));
    }
    return List.copyOf(names);
  }

  /** Slurm varies an item's last brackets fastest, and then the others from left to right. */
  private static List<String> expandItem(String item, int room) {
    checkUsage(
        item.replaceAll("\\[[^]]*+]", "").length() <= 1024,
        "the name %s is too long",
        SafeText.quote(item));
    List<String> parts = Splitter.on(CharMatcher.anyOf("[]")).splitToList(item);
    List<String> names = List.of(parts.get(0));
    for (int group = 1; group < parts.size(); group += 2) {
      List<String> numbers = numbers(parts.get(group));
      checkCount((long) names.size() * numbers.size(), room);
      boolean last = group + 2 == parts.size();
      String suffix = parts.get(group + 1);
      names =
          (last ? Lists.cartesianProduct(names, numbers) : Lists.cartesianProduct(numbers, names))
              .stream()
                  .map(pair -> String.join("", last ? pair : Lists.reverse(pair)) + suffix)
                  .toList();
    }
    checkCount(names.size(), room);
    return names;
  }

  private static List<String> numbers(String ranges) {
    List<String> numbers = new ArrayList<>();
    for (String part : Splitter.on(',').trimResults().split(ranges)) {
      Matcher range = RANGE.matcher(part);
      checkUsage(
          range.matches(), "%s in a host list is not a number or a range", SafeText.quote(part));
      long first = Long.parseLong(range.group(1));
      long last = range.group(2) == null ? first : Long.parseLong(range.group(2));
      checkUsage(first <= last, "the range '%s' in a host list runs backwards", part);
      checkCount(last - first + 1, MAX_NAMES - numbers.size());
      for (long number = first; number <= last; number++) {
        numbers.add(padded(number, range.group(1).length()));
      }
    }
    return numbers;
  }

  private static void checkCount(long count, int room) {
    checkUsage(count <= room, "a host list may have at most %s names", MAX_NAMES);
  }

  /** Returns a list of these names, sorted, with runs of final numbers folded into ranges. */
  public static String collapse(Collection<String> names) {
    Multimap<String, String> numbersByPrefix =
        TreeMultimap.create(
            naturalOrder(), comparingInt(String::length).thenComparing(naturalOrder()));
    SortedSet<String> items = new TreeSet<>();
    for (String name : names) {
      Matcher numbered = NUMBERED.matcher(name);
      if (numbered.matches()) {
        numbersByPrefix.put(numbered.group(1), numbered.group(2));
      } else {
        items.add(name);
      }
    }
    numbersByPrefix
        .asMap()
        .forEach((prefix, numbers) -> items.add(prefix + ranges(List.copyOf(numbers))));
    return String.join(",", items);
  }

  private static String ranges(List<String> numbers) {
    StringJoiner ranges = new StringJoiner(",", "[", "]");
    for (int start = 0; start < numbers.size(); ) {
      String first = numbers.get(start);
      int end = start + 1;
      while (end < numbers.size()
          && numbers.get(end).equals(padded(Long.parseLong(first) + end - start, first.length()))) {
        end++;
      }
      ranges.add(end == start + 1 ? first : first + "-" + numbers.get(end - 1));
      start = end;
    }
    return numbers.size() == 1 ? numbers.get(0) : ranges.toString();
  }

  /**
   * Returns the name if Slurm can take it for one node, and it cannot add a key or a line to a
   * file.
   *
   * @throws IllegalArgumentException otherwise
   */
  public static String checkName(String name) {
    checkUsage(
        VALID_NAME.matcher(name).matches()
            && !name.equalsIgnoreCase("DEFAULT")
            && !name.equalsIgnoreCase("ALL"),
        "%s cannot be a name in Slurm: use up to 64 letters, digits, '.', '_' and '-', and not"
            + " DEFAULT or ALL",
        SafeText.quote(name));
    return name;
  }

  private static String padded(long number, int width) {
    return Strings.padStart(Long.toString(number), width, '0');
  }
}
