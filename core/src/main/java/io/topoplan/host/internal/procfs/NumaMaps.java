package io.topoplan.host.internal.procfs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.topoplan.model.NumaId;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Sums a process's own memory by NUMA node, from its numa_maps. */
final class NumaMaps {
  private static final Pattern PAGES = Pattern.compile(" N(\\d{1,4})=(\\d{1,12})");
  private static final Pattern PAGE_SIZE = Pattern.compile("kernelpagesize_kB=(\\d{1,8})");

  private NumaMaps() {}

  /**
   * Returns the bytes on each node, unless the file cannot be read. Pages of files and interleaved
   * pages are left out.
   */
  static Optional<Map<NumaId, Long>> privateBytes(Path file) {
    SortedMap<NumaId, Long> bytes = new TreeMap<>();
    try (Stream<String> lines = Files.lines(file, ISO_8859_1)) {
      lines.filter(NumaMaps::isPrivate).forEach(line -> addPages(line, bytes));
    } catch (IOException | UncheckedIOException e) {
      return Optional.empty();
    }
    return Optional.of(bytes);
  }

  private static boolean isPrivate(String line) {
    // Shared anonymous pages, such as CUDA's pinned buffers, show as those of /dev/zero.
    boolean anonymous =
        line.contains(" anon=") && (!line.contains(" file=") || line.contains("anon_hugepage"));
    return !line.contains("interleave") && (anonymous || line.contains(" file=/dev/zero"));
  }

  private static void addPages(String line, Map<NumaId, Long> bytes) {
    Matcher size = PAGE_SIZE.matcher(line);
    long pageBytes = (size.find() ? Long.parseLong(size.group(1)) : 4) << 10;
    for (Matcher pages = PAGES.matcher(line); pages.find(); ) {
      NumaId node = new NumaId(Integer.parseInt(pages.group(1)));
      bytes.merge(node, pageBytes * Long.parseLong(pages.group(2)), Long::sum);
    }
  }
}
