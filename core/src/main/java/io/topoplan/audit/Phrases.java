package io.topoplan.audit;

import static java.util.stream.Collectors.joining;

import com.google.common.base.CharMatcher;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import java.util.Collection;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Words for findings, and lines for their fixes. */
final class Phrases {
  private static final Pattern PLAIN = Pattern.compile("[\\w.,:/=^+-]+");

  private Phrases() {}

  static String gpus(Collection<GpuId> gpus) {
    return gpus.isEmpty()
        ? "no GPU"
        : Subject.list(
            gpus.stream().map(gpu -> new Subject("GPU", String.valueOf(gpu.index()))).toList());
  }

  static String path(DevicePath path) {
    return path.a() + " to " + path.b() + " is " + path.label();
  }

  static String indexes(Collection<GpuId> gpus) {
    return gpus.stream().map(gpu -> String.valueOf(gpu.index())).collect(joining(","));
  }

  static String count(long number, String noun) {
    return number + " " + noun + (number == 1 ? "" : "s");
  }

  /** Returns a fix: advice as a comment, and then the lines to paste. No input can add a line. */
  static String fix(String advice, String... lines) {
    Stream<String> comment =
        Pattern.compile("\\S.{0,86}(?= |$)|\\S+")
            .matcher(printable(advice))
            .results()
            .map(line -> "# " + line.group());
    return Stream.concat(comment, Stream.of(lines).map(Phrases::printable)).collect(joining("\n"));
  }

  static String printable(String text) {
    return CharMatcher.javaIsoControl().replaceFrom(text, ' ');
  }

  /** Returns a word from the evidence so that a shell takes it as text. */
  static String quoted(String word) {
    return PLAIN.matcher(word).matches() ? word : "'" + word.replace("'", "'\\''") + "'";
  }
}
