package io.topoplan.input.internal;

import static java.util.stream.Collectors.toSet;

import com.google.common.base.CharMatcher;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import io.topoplan.internal.Limits;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds and removes the prefixes that say where a line came from: the {@code gpu01: } of pdsh and
 * clush, the {@code 0: } of {@code srun -l}, and those of {@code kubectl logs --prefix} and {@code
 * mpirun --tag-output}.
 *
 * <p>One line cannot tell the first two from a key, as in {@code Model: 85} or numactl's {@code 0:
 * 10 21}. But keys do not repeat on neighbouring lines. So a name is a prefix if it repeats within
 * a run of lines whose names differ only in their digits, or if it starts most lines of the text.
 */
final class HostPrefixes {
  /** srun pads its numbers to one width. */
  private static final Pattern PREFIX =
      Pattern.compile(
          "(?: *+(\\d{1,9})|(\\w[\\w.-]{0,252}+)):(?: |$)|(\\[pod/[\\w./-]++])(?:"
              + " |$)|(\\[\\d++,\\d++])<std(?:out|err)>:");

  /** Keys such as {@code Capabilities} and {@code WARNING} do repeat, and are seldom hosts. */
  private static final Pattern CAPITALISED_WORD = Pattern.compile("[A-Z][A-Za-z]*");

  private static final CharMatcher DIGIT = CharMatcher.inRange('0', '9');

  private HostPrefixes() {}

  /** Returns the names that are prefixes in this text. */
  static Set<String> find(String content) {
    if (content.indexOf(':') < 0 && content.indexOf('[') < 0) {
      return Set.of();
    }
    Set<String> hosts = new HashSet<>();
    Multiset<String> counts = HashMultiset.create();
    Set<String> run = new HashSet<>();
    String stem = null;
    int total = 0;
    for (Iterator<String> lines = content.lines().iterator();
        lines.hasNext() && counts.size() < Limits.LINES; ) {
      String line = lines.next();
      if (line.isBlank()) {
        continue;
      }
      total++;
      String name = nameBefore(line);
      if (name == null || !stem(name).equals(stem)) {
        run.clear();
      }
      if (name != null) {
        stem = stem(name);
        counts.add(name);
        if (name.startsWith("[") || (!run.add(name) && !CAPITALISED_WORD.matcher(name).matches())) {
          hosts.add(name);
        }
      }
    }
    for (Multiset.Entry<String> name : counts.entrySet()) {
      boolean most = 2 * name.getCount() > total;
      boolean half = 2 * name.getCount() == total && name.getCount() > 1;
      if (most || (half && !CAPITALISED_WORD.matcher(name.getElement()).matches())) {
        hosts.add(name.getElement());
      }
    }
    // A host that failed has only one line.
    Set<String> stems = hosts.stream().map(HostPrefixes::stem).collect(toSet());
    counts.elementSet().stream().filter(name -> stems.contains(stem(name))).forEach(hosts::add);
    return hosts;
  }

  /** Returns what the names of one command's hosts or tasks have in common. */
  static String stem(String name) {
    return name.startsWith("[pod/") ? "pod" : DIGIT.removeFrom(name);
  }

  /** Returns the name in what looks like a prefix, or null if the line has none. */
  private static @Nullable String nameBefore(String line) {
    Matcher prefix = PREFIX.matcher(line);
    if (!prefix.lookingAt()) {
      return null;
    }
    return IntStream.rangeClosed(1, prefix.groupCount())
        .mapToObj(prefix::group)
        .filter(Objects::nonNull)
        .findFirst()
        .orElseThrow();
  }

  /** Removes a line's prefix, and also kubectl's or mpirun's after it if pdsh ran one of those. */
  private static String withoutPrefix(String line) {
    Matcher prefix = PREFIX.matcher(line);
    String rest = prefix.lookingAt() ? LineCleaner.clean(line.substring(prefix.end())) : line;
    String inner = line.startsWith("[") ? null : nameBefore(rest);
    return inner != null && inner.startsWith("[") ? withoutPrefix(rest) : rest;
  }

  /**
   * Returns the lines without their prefixes. Several hosts write at once, so each one's lines are
   * brought together, and a host that only repeats another's is left out.
   */
  static List<TextLine> remove(List<String> lines, Set<String> hosts) {
    List<List<TextLine>> blocks = new ArrayList<>();
    Map<String, List<TextLine>> byHost = new LinkedHashMap<>();
    for (int i = 0; i < lines.size(); i++) {
      String line = lines.get(i);
      String name = nameBefore(line);
      if (name == null || !hosts.contains(name)) {
        blocks.add(List.of(new TextLine(i + 1, null, line)));
        continue;
      }
      TextLine plain = new TextLine(i + 1, name, withoutPrefix(line));
      if (hosts.size() == 1) {
        blocks.add(List.of(plain));
      } else if (byHost.containsKey(name)) {
        byHost.get(name).add(plain);
      } else {
        List<TextLine> block = Lists.newArrayList(plain);
        byHost.put(name, block);
        blocks.add(block);
      }
    }
    Set<List<String>> seen = new HashSet<>();
    for (List<TextLine> block : byHost.values()) {
      if (!seen.add(block.stream().map(TextLine::text).toList())) {
        block.clear();
      }
    }
    return blocks.stream().flatMap(List::stream).toList();
  }
}
