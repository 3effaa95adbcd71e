package io.topoplan.input.internal;

import static java.util.Objects.requireNonNullElse;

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
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds and removes the {@code gpu01: } of pdsh and clush, and the {@code 0: } of {@code srun -l}.
 *
 * <p>One line cannot tell such a prefix from a key, as in {@code Model: 85} or numactl's {@code 0:
 * 10 21}. But keys do not repeat on neighbouring lines. So a name is a prefix if it repeats within
 * a run of lines whose names differ only in their digits, or if it starts most lines of the text.
 */
final class HostPrefixes {
  /** srun pads its numbers to one width. */
  private static final Pattern PREFIX =
      Pattern.compile("(?: *+(\\d{1,9})|(\\w[\\w.-]{0,252}+)):(?: |$)");

  /** These do repeat, as {@code Capabilities} and {@code WARNING} do, and are seldom hosts. */
  private static final Pattern CAPITALISED_WORD = Pattern.compile("[A-Z][A-Za-z]*");

  private static final CharMatcher DIGIT = CharMatcher.inRange('0', '9');

  private HostPrefixes() {}

  /** Returns the names that are prefixes in this text. */
  static Set<String> find(String content) {
    Set<String> hosts = new HashSet<>();
    Multiset<String> counts = HashMultiset.create();
    Set<String> run = new HashSet<>();
    String stem = "";
    int total = 0;
    for (Iterator<String> lines = content.lines().iterator();
        lines.hasNext() && counts.size() < Limits.LINES; ) {
      String line = lines.next();
      if (line.isBlank()) {
        continue;
      }
      total++;
      String name = nameBefore(line);
      if (name.isEmpty() || !DIGIT.removeFrom(name).equals(stem)) {
        run.clear();
        stem = DIGIT.removeFrom(name);
      }
      if (!name.isEmpty()) {
        counts.add(name);
        if (!run.add(name) && !CAPITALISED_WORD.matcher(name).matches()) {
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
    return hosts;
  }

  private static String nameBefore(String line) {
    Matcher prefix = line.indexOf(':') < 0 ? null : PREFIX.matcher(line);
    return prefix != null && prefix.lookingAt()
        ? requireNonNullElse(prefix.group(1), prefix.group(2))
        : "";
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
      if (!hosts.contains(name)) {
        blocks.add(List.of(new TextLine(i + 1, "", line)));
        continue;
      }
      // What ran there may have been kubectl, with prefixes of its own.
      TextLine plain =
          new TextLine(
              i + 1,
              name,
              LineCleaner.clean(line.substring(Math.min(line.length(), line.indexOf(':') + 2))));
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
