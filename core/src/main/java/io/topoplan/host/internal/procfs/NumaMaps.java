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
   * Returns the bytes on each node, unless the file cannot be read. Files' pages, and what is
   * interleaved, are left out.
   */
  static Optional<Map<NumaId, Long>> privateBytes(Path file) {
    SortedMap<NumaId, Long> bytes = new TreeMap<>();
    try (Stream<String> lines = Files.lines(file, ISO_8859_1)) {
      lines
          .filter(
              line ->
                  line.contains(" anon=")
                      && !line.contains("interleave")
                      && (!line.contains(" file=") || line.contains("anon_hugepage")))
          .forEach(
              line -> {
                Matcher size = PAGE_SIZE.matcher(line);
                long page = (size.find() ? Long.parseLong(size.group(1)) : 4) << 10;
                PAGES
                    .matcher(line)
                    .results()
                    .forEach(
                        node ->
                            bytes.merge(
                                new NumaId(Integer.parseInt(node.group(1))),
                                page * Long.parseLong(node.group(2)),
                                Long::sum));
              });
    } catch (IOException | UncheckedIOException e) {
      return Optional.empty();
    }
    return Optional.of(bytes);
  }
}
