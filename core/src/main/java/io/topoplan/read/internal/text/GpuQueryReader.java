package io.topoplan.read.internal.text;

import static java.util.stream.Collectors.joining;

import com.google.common.base.CharMatcher;
import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Generations;
import io.topoplan.model.internal.GpuModels;
import io.topoplan.model.internal.GpuUse;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.PciIds;
import io.topoplan.read.internal.text.QueryColumns.Column;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads {@code nvidia-smi --query-gpu=... --format=csv}, with any columns in any order. */
final class GpuQueryReader {
  private static final String OUTPUT = "the table of GPUs";
  private static final Pattern ADDRESS =
      Pattern.compile("\\p{XDigit}{4,8}:\\p{XDigit}{2}:\\p{XDigit}{2}\\.\\d");

  /** A first row without a header. Rows of compute processes look alike, but no pid is 0. */
  private static final Pattern FIRST_ROW = Pattern.compile("0, (.*, )?" + ADDRESS + "(, .*)?");

  /** Every header has one of these words, so other lines need not be parsed as CSV. */
  private static final Pattern MAY_BE_HEADER = Pattern.compile("(?i)bus.?id|uuid|name|index|pid");

  private final PastedText text;
  private final Facts facts;
  private final QueryColumns columns;
  private final char delimiter;
  private final StrayLines strays;

  private GpuQueryReader(PastedText text, Line first, QueryColumns columns, char delimiter) {
    this.text = text;
    this.facts = first.startFacts(Format.DRIVER_QUERY);
    this.columns = columns;
    this.delimiter = delimiter;
    this.strays = new StrayLines(text, OUTPUT);
    facts.showsDriverView = true;
  }

  static List<Facts> read(PastedText text) throws InputException {
    List<Facts> found = new ArrayList<>();
    GpuQueryReader table = null;
    for (int i = 0; i < text.lines().size(); i++) {
      Line line = text.lines().get(i);
      String original = text.original(i);
      GpuQueryReader started = startedBy(text, line, original);
      if (started != null && table != null && table.isRepeatedHeader(started, i)) {
        continue;
      }
      if (started != null) {
        table = started.columns.identifyGpus() ? started : null;
        found.addAll(table == null ? List.of() : List.of(table.facts));
        continue;
      }
      if (FIRST_ROW.matcher(line.text()).matches()
          && (table == null ? found.isEmpty() : table.hasEnded())) {
        table =
            new GpuQueryReader(text, line, QueryColumns.ofFirstRow(Csv.cells(original, ',')), ',');
        found.add(table.facts);
      }
      if (table != null) {
        table.readLine(line, Csv.cells(original, table.delimiter));
      }
    }
    for (Facts facts : found) {
      if (facts.gpus.isEmpty() && text.lines().stream().noneMatch(Line::reportsLostGpu)) {
        throw facts.error(facts.line, "the header of a GPU query has no rows under it");
      }
    }
    return found;
  }

  /** Returns a reader if the line is the header of any of nvidia-smi's queries. */
  private static @Nullable GpuQueryReader startedBy(PastedText text, Line line, String original) {
    if (!MAY_BE_HEADER.matcher(original).find()) {
      return null;
    }
    for (char delimiter : Csv.DELIMITERS) {
      // Bars make Markdown and nvidia-smi's own status table, which are no queries.
      if (delimiter == '|' && original.strip().startsWith("|")) {
        continue;
      }
      QueryColumns columns = new QueryColumns(Csv.cells(original, delimiter));
      if (columns.identifyGpus() && !columns.unknown().isEmpty()) {
        text.notice(
            line,
            "skipped the column "
                + columns.unknown().stream().map(SafeText::quote).collect(joining(" and "))
                + ", which nvidia-smi does not print; keep its own headings");
      }
      if (columns.identifyGpus() || columns.isAnyQuery()) {
        return new GpuQueryReader(text, line, columns, delimiter);
      }
    }
    return null;
  }

  /** Returns whether a header only repeats this table's, above a GPU that has no row yet. */
  private boolean isRepeatedHeader(GpuQueryReader header, int place) {
    if (!header.columns.headings().equals(columns.headings()) || place + 1 == text.lines().size()) {
      return false;
    }
    List<String> next = Csv.cells(text.original(place + 1), delimiter);
    Integer index = Ints.tryParse(columns.cell(next, Column.INDEX));
    return index != null
        && index > 0
        && facts.gpus.stream().noneMatch(gpu -> index.equals(gpu.index));
  }

  /** Returns whether a row for GPU 0 would be another table's, since this one has it. */
  private boolean hasEnded() {
    return strays.any() && facts.gpus.stream().anyMatch(gpu -> gpu.index == null || gpu.index == 0);
  }

  private void readLine(Line line, List<String> cells) throws InputException {
    if (line.reportsLostGpu()) {
      return;
    }
    if (isRow(cells)) {
      strays.tableGoesOn();
      readRow(line, cells);
    } else if (!strays.any() && ADDRESS.matcher(line.text()).find()) {
      if (line.text().indexOf(delimiter) >= 0) {
        throw line.error("the row is damaged: " + SafeText.quote(line.text()));
      }
      // The driver's warning about a GPU counts even if no row follows it.
      text.noticeStray(line, OUTPUT);
    } else if (cells.isEmpty() || !cells.stream().allMatch(String::isEmpty)) {
      strays.hold(line);
    }
  }

  /**
   * Returns whether a line is a row of this table. Once other text has come, a line must fit the
   * header in every way.
   */
  private boolean isRow(List<String> cells) {
    boolean addressed = PciIds.addressOrNull(columns.cell(cells, Column.ADDRESS)) != null;
    boolean numbered = Ints.tryParse(columns.cell(cells, Column.INDEX)) != null;
    if (strays.any()) {
      return columns.has(Column.ADDRESS) ? addressed : numbered && cells.size() == columns.size();
    }
    return numbered || cells.stream().anyMatch(cell -> PciIds.addressOrNull(cell) != null);
  }

  private void readRow(Line line, List<String> cells) throws InputException {
    if (cells.size() != columns.size()) {
      throw line.error(
          "the row has " + cells.size() + " values, but the header has " + columns.size());
    }
    DeviceFacts gpu = facts.addGpu(Vendor.NVIDIA, line.number());
    if (columns.has(Column.INDEX)) {
      gpu.index = line.gpuIndex(columns.cell(cells, Column.INDEX));
    }
    if (columns.has(Column.ADDRESS)) {
      gpu.pci = line.pciAddress(columns.cell(cells, Column.ADDRESS));
    }
    gpu.lost = cells.contains("[GPU is lost]") || cells.contains("[GPU requires reset]");
    if (gpu.lost) {
      facts.report(
          Diagnostic.Kind.GPU_LOST, "nvidia-smi has lost a GPU: " + SafeText.quote(line.text()));
    }
    gpu.set(GpuField.UUID, known(cells, Column.UUID));
    gpu.set(GpuField.MODEL, known(cells, Column.NAME));
    Integer capability =
        Ints.tryParse(CharMatcher.anyOf(".,").removeFrom(columns.cell(cells, Column.CAPABILITY)));
    // A spreadsheet saves 9.0 as 9.
    gpu.set(
        GpuField.GENERATION,
        capability == null
            ? null
            : Generations.ofCapability(capability < 20 ? capability * 10 : capability));
    gpu.set(GpuField.MIG_ENABLED, isEnabled(cells, Column.MIG));
    gpu.set(GpuField.MEMORY, GpuModels.ofMebibytes(known(cells, Column.MEMORY)));
    gpu.set(
        GpuField.IN_USE,
        GpuUse.byLoad(
            GpuModels.ofMebibytes(known(cells, Column.USED_MEMORY)),
            Ints.tryParse(CharMatcher.anyOf(" %").trimFrom(columns.cell(cells, Column.LOAD))),
            isEnabled(cells, Column.DISPLAY)));
    gpu.set(GpuField.VBIOS, known(cells, Column.VBIOS));
    gpu.set(GpuField.PERSISTENCE_MODE, isEnabled(cells, Column.PERSISTENCE));
    gpu.pcieLink =
        PciIds.link(
            PciIds.number(known(cells, Column.MAX_GENERATION)),
            PciIds.number(known(cells, Column.MAX_WIDTH)),
            PciIds.number(known(cells, Column.WIDTH)));
  }

  private @Nullable Boolean isEnabled(List<String> cells, Column column) {
    String cell = known(cells, column);
    return cell == null ? null : cell.equalsIgnoreCase("Enabled");
  }

  /** Returns a cell, or null for a placeholder, which nvidia-smi puts in brackets. */
  private @Nullable String known(List<String> cells, Column column) {
    String cell = columns.cell(cells, column);
    return cell.isEmpty() || cell.startsWith("[") || cell.equalsIgnoreCase("N/A") ? null : cell;
  }
}
