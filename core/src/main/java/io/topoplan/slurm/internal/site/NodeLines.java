package io.topoplan.slurm.internal.site;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.primitives.Longs;
import io.topoplan.slurm.ConfigLine;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Reads the values of a node line in slurm.conf, which Slurm takes in several spellings. */
public final class NodeLines {
  private NodeLines() {}

  /** Returns a key's value, if it is a number. */
  public static Optional<Long> number(ConfigLine line, String key) {
    return line.get(key).map(Longs::tryParse);
  }

  public static List<String> features(ConfigLine line) {
    return NodeFiles.items(line.get("Feature").or(() -> line.get("Features")));
  }

  /** Returns its sockets on all boards. */
  public static Optional<Long> sockets(ConfigLine line) {
    return number(line, "SocketsPerBoard")
        .map(sockets -> sockets * number(line, "Boards").orElse(1L))
        .or(() -> number(line, "Sockets"));
  }

  /** Returns whether an item of {@code Gres=}, or a {@code Name=}, is of this resource. */
  public static boolean isOf(String resource, String item) {
    return (Ascii.toLowerCase(item) + ":").startsWith(resource + ":");
  }

  /** Returns the counts of GPUs in {@code Gres=} by type, which is empty for GPUs without one. */
  public static Map<String, Long> gpuCounts(ConfigLine line) {
    Map<String, Long> counts = new TreeMap<>();
    for (String item : NodeFiles.items(line.get("Gres"))) {
      if (isOf("gpu", item)) {
        List<String> parts = Splitter.on(':').splitToList(item.replaceFirst("\\(.*", ""));
        Long count = Longs.tryParse(parts.get(parts.size() - 1));
        boolean typed = parts.size() > (count == null ? 1 : 2);
        counts.merge(typed ? parts.get(1) : "", requireNonNullElse(count, 1L), Long::sum);
      }
    }
    return counts;
  }

  public static long gpuCount(ConfigLine line) {
    return gpuCounts(line).values().stream().mapToLong(count -> count).sum();
  }
}
