package io.topoplan.input.internal;

import static io.topoplan.input.internal.HostPrefixes.stem;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Streams;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.internal.Limits;
import io.topoplan.internal.SafeText;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A whole source as clean text. All readers start from this, except that logs are streamed. */
public final class Text {
  private final String source;
  private final String content;
  private final boolean endsMidLine;

  /** Kept only if prefixes were removed; otherwise lines are made as they are needed. */
  private final @Nullable List<TextLine> prefixed;

  private Text(String source, String cleaned, @Nullable List<TextLine> prefixed) {
    this.source = source;
    this.endsMidLine = !cleaned.endsWith("\n");
    this.prefixed = prefixed;
    this.content =
        prefixed == null
            ? cleaned
            : prefixed.stream()
                .map(TextLine::text)
                .collect(joining("\n", "", endsMidLine ? "" : "\n"));
  }

  /** Reads a source that is not a folder. */
  public static Text of(Source source) throws InputException {

    StringBuilder lines = new StringBuilder();
    try {
      CleanLines.forEach(
          new ByteArrayInputStream(SourceBytes.readAll(source.name(), source.open())),
          Integer.MAX_VALUE,
          (line, number) -> lines.append(line).append('\n'));
    } catch (IOException e) {
      throw new InputException(source.name(), e);
    }
    String cleaned = lines.substring(0, lines.length() - 1);
    Set<String> hosts = HostPrefixes.find(cleaned);
    if (hosts.isEmpty()) {
      return new Text(source.name(), cleaned, null);
    }
    checkLineCount(source.name(), cleaned);
    return new Text(source.name(), cleaned, HostPrefixes.remove(cleaned.lines().toList(), hosts));
  }

  private static void checkLineCount(String source, String text) throws InputException {
    if (text.lines().limit(Limits.LINES + 1).count() > Limits.LINES) {
      throw new InputException(source, "has more than the limit of " + Limits.LINES + " lines");
    }
  }

  /** Returns the name that messages use. */
  public String source() {
    return source;
  }

  /** Returns the lines as one string, with {@code \n} as the line end. */
  public String content() {
    return content;
  }

  /** Returns whether the last line has no line end, as after a careless selection. */
  public boolean endsMidLine() {
    return endsMidLine;
  }

  /** Returns the lines one at a time, however many there are. */
  public Iterable<TextLine> lines() {
    return prefixed != null
        ? prefixed
        : () ->
            Streams.mapWithIndex(
                    content.lines(),
                    (text, i) -> new TextLine((int) i + 1, null, requireNonNull(text)))
                .iterator();
  }

  /** Returns the lines all at once, within the limit on their number. */
  public List<TextLine> lineList() throws InputException {
    checkLineCount(source, content);
    return ImmutableList.copyOf(lines());
  }

  /**
   * Checks that the lines which a reader uses come from one host, and that no host with a similar
   * name printed something else. Other lines may be a log, or srun's own messages.
   */
  public void checkOneHost(Predicate<TextLine> used) throws InputException {
    List<TextLine> lines = requireNonNullElse(prefixed, List.of());
    String host =
        lines.stream()
            .filter(line -> line.host() != null && used.test(line))
            .map(TextLine::host)
            .findFirst()
            .orElse(null);
    for (TextLine line : lines) {
      String other = line.host();
      if (host != null
          && other != null
          && !host.equals(other)
          && (used.test(line) || stem(host).equals(stem(other)))) {
        throw new InputException(
            source,
            line.number(),
            """
            has the output of several hosts or tasks, and %s differs from %s; give each a file of \
            its own, as `dshbak -d DIR` does for pdsh\
            """
                .formatted(SafeText.quote(other), SafeText.quote(host)));
      }
    }
  }
}
