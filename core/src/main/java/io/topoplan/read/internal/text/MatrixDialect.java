package io.topoplan.read.internal.text;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.ImmutableMap;
import io.topoplan.model.Vendor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * How a vendor's tool writes nvidia-smi's matrix. To add a vendor, add a row to {@link #ALL}.
 *
 * @param sign words of a header, row or legend that no other vendor has
 * @param cells its own cells, with nvidia-smi's for each. {@code LINK2} is two of its own links
 */
record MatrixDialect(Vendor vendor, String sign, Map<String, String> cells) {
  private static final List<MatrixDialect> ALL =
      List.of(
          new MatrixDialect(
              Vendor.METAX, "METAX|MX|Node Affinity", Map.of("MX", "LINK1", "ETH", "NA")),
          new MatrixDialect(
              Vendor.MOORE_THREADS,
              "MTHREADS|MOORE_THREADS|MT\\d{1,2}|MT#|[SMH]PB",
              Map.of("MT(\\d{1,2})", "LINK$1", "INT|SPB", "PIX", "MPB", "PXB", "HPB", "PHB")),
          new MatrixDialect(
              Vendor.ILUVATAR,
              "ILUVATAR|INTE|IX\\d{1,2}|IX#",
              Map.of("IX(\\d{1,2})", "LINK$1", "INTE", "PIX")),
          // xpu-smi counts lanes, of which a link has four. MDF joins a card's tiles, at about the
          // rate of eight links, and XL* goes through another tile.
          new MatrixDialect(
              Vendor.INTEL,
              "INTEL|GPU \\d{1,3}/\\d",
              ImmutableMap.of(
                  "S",
                  "X",
                  "MDF",
                  "LINK8",
                  "XL(?:\\*|[1-7])?",
                  "LINK1",
                  "XL(?:8|9|1[01])",
                  "LINK2",
                  "XL1[2-5]",
                  "LINK3",
                  "XL1[6-9]",
                  "LINK4",
                  "XL2[0-3]",
                  "LINK5",
                  "XL\\d\\d",
                  "LINK6")),
          // GPUStack prints any vendor's, with its name in the corner.
          new MatrixDialect(Vendor.AMD, "AMD(?= ?\\|? ?Device 0)", Map.of()),
          new MatrixDialect(Vendor.HUAWEI, "ASCEND", Map.of()),
          new MatrixDialect(Vendor.NVIDIA, "NVIDIA(?= ?\\|? ?Device 0)", Map.of()),
          new MatrixDialect(Vendor.OTHER, "OTHER|Device 0", Map.of()));

  private static final Pattern ANY_SIGN =
      word(ALL.stream().map(MatrixDialect::sign).collect(joining("|")));

  /** A header, a row or an entry of a legend, in any dialect. */
  private static final Pattern OF_MATRIX =
      Pattern.compile(
          "(?:\\| ?)?(?:[A-Z_]++ ?\\|? ?)??(?:GPU ?|Device |NIC)\\d++(?:/\\d)?(?: ?\\||"
              + " [A-Z]).*+|(?:MX|MT#|IX#|INTE|[SMH]PB) = .*+");

  private static final Pattern LABEL = Pattern.compile("GPU \\d{1,3}/\\d|Device (\\d{1,4})");
  private static final Pattern PROSE = Pattern.compile("[:()\\[]|[a-z]{3} [a-z]{3}");

  /** Returns the dialect of a text's matrix, or null for nvidia-smi's own. */
  static @Nullable MatrixDialect of(List<Line> lines) {
    String matrix =
        lines.stream().map(Line::text).filter(MatrixDialect::isOfMatrix).collect(joining("\n"));
    if (!ANY_SIGN.matcher(matrix).find()) {
      return null;
    }
    for (MatrixDialect dialect : ALL) {
      if (word(dialect.sign).matcher(matrix).find()) {
        return dialect;
      }
    }
    return null;
  }

  private static boolean isOfMatrix(String line) {
    return OF_MATRIX.matcher(line).matches()
        && (line.contains(" = ") || !PROSE.matcher(line).find());
  }

  private static Pattern word(String regex) {
    return Pattern.compile("(?<![^\\s|])(?:" + regex + ")(?![^\\s|])");
  }

  /** Returns the lines with their matrix as nvidia-smi would write it. */
  List<Line> translate(List<Line> lines) {
    Map<Pattern, String> words = new LinkedHashMap<>();
    cells.forEach((own, usual) -> words.put(word(own), usual));
    words.put(word("Node Affinity"), "NUMA Affinity");
    words.put(word("LINK"), "LINK1");
    Map<String, Integer> tiles = new HashMap<>();
    List<Line> translated = new ArrayList<>();
    for (Line line : lines) {
      String text = line.text();
      if (isOfMatrix(text) && !text.contains(" = ")) {
        text =
            LABEL
                .matcher(text)
                .replaceAll(
                    label ->
                        "GPU"
                            + (label.group(1) != null
                                ? label.group(1)
                                : tiles.computeIfAbsent(label.group(), unused -> tiles.size())));
        for (Map.Entry<Pattern, String> word : words.entrySet()) {
          text = word.getKey().matcher(text).replaceAll(word.getValue());
        }
      }
      translated.add(line.withText(text));
    }
    return translated;
  }
}
