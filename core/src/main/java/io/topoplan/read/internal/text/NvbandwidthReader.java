package io.topoplan.read.internal.text;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import io.topoplan.input.InputException;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.MeasuredRate;
import io.topoplan.read.internal.facts.PairFact;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads the output of {@code nvbandwidth}: its tables of copies in one direction, between each two
 * GPUs and between each GPU and the host. Other tables load several links at once, and are passed
 * over.
 */
final class NvbandwidthReader {
  private static final Pattern TABLE =
      Pattern.compile(
          "(?i)memcpy (?:CE|SM) (GPU|CPU)\\(row\\) (->|<-) GPU\\(column\\) bandwidth \\(GB/s\\)");

  /** In recent versions, the name is followed by the PCI address, without its function. */
  private static final Pattern DEVICE =
      Pattern.compile(
          "(?i)Device (\\d{1,4}): (.{1,100}?)(?: \\((\\p{XDigit}+:\\p{XDigit}+:\\p{XDigit}+)\\))?");

  private static final Pattern ROW = Pattern.compile("(?i)\\d{1,4} (?:N/A|\\d).*");
  private static final Splitter WORDS = Splitter.on(' ');

  private final PastedText text;
  private final Facts facts;
  private final List<Line> deviceLines = new ArrayList<>();

  private NvbandwidthReader(PastedText text, Line first) {
    this.text = text;
    this.facts = first.startFacts(Format.NVBANDWIDTH);
  }

  static List<Facts> read(PastedText text) throws InputException {
    List<Line> lines = new ArrayList<>();
    Line first = null;
    for (Line line : text.lines()) {
      if (!line.text().isEmpty()) {
        lines.add(line);
      }
      first =
          first == null && line.text().contains("(") && TABLE.matcher(line.text()).matches()
              ? line
              : first;
    }
    if (first == null) {
      return List.of();
    }
    NvbandwidthReader reader = new NvbandwidthReader(text, first);
    boolean bothWays = false;
    for (int i = 0; i < lines.size(); i++) {
      Line line = lines.get(i);
      Matcher table = TABLE.matcher(line.text());
      String test = Ascii.toLowerCase(line.text());
      if (test.startsWith("running multinode")) {
        throw line.error("nvbandwidth ran on several hosts; give its output from one");
      } else if (test.startsWith("running ")) {
        // Old versions head the tables of copies in both directions like the others.
        bothWays = test.contains("bidirectional");
      } else if (table.matches() && !bothWays) {
        reader.readTable(
            lines.subList(i, lines.size()),
            table.group(1).equalsIgnoreCase("CPU"),
            table.group(2).equals("->"));
      } else if (reader.facts.gpus.isEmpty() && DEVICE.matcher(line.text()).matches()) {
        reader.deviceLines.add(line);
      }
    }
    if (reader.facts.gpus.isEmpty()) {
      throw first.error(
          "nvbandwidth copied only in both directions at once; run"
              + " device_to_device_memcpy_read_ce");
    }
    return List.of(reader.facts);
  }

  private void readTable(List<Line> lines, boolean withHost, boolean rowSends)
      throws InputException {
    StrayLines strays = new StrayLines(text, "nvbandwidth's table");
    List<Line> table = new ArrayList<>();
    for (Line line : lines.subList(1, lines.size())) {
      if (line.text().matches("(?i)(SUM|Running|memcpy) .*")
          || (!table.isEmpty() && table.size() > (withHost ? 1 : facts.gpus.size()))) {
        break;
      }
      if (table.isEmpty()
          ? line.text().equals("0") || line.text().startsWith("0 1")
          : ROW.matcher(line.text()).matches()) {
        strays.tableGoesOn();
        if (table.isEmpty()) {
          addGpus(line);
        }
        table.add(line);
      } else {
        strays.hold(line);
      }
    }
    // A table of one row has each GPU's total with all the others.
    int rows = table.size() - 1;
    if (rows < 1 || (!withHost && rows != 1 && rows != facts.gpus.size())) {
      throw lines.get(0).error("nvbandwidth's table is cut short");
    }
    for (int row = 0; row < rows && (withHost || rows > 1); row++) {
      readRow(table.get(row + 1), row, withHost, rowSends);
    }
  }

  /** Adds the GPUs of a table's columns, or checks them against those of earlier tables. */
  private void addGpus(Line header) throws InputException {
    int count = WORDS.splitToList(header.text()).size();
    if (!facts.gpus.isEmpty() && facts.gpus.size() != count) {
      throw header.error(
          "this table has " + count + " GPUs, and the first has " + facts.gpus.size());
    }
    for (int ordinal = facts.gpus.size(); ordinal < count; ordinal++) {
      DeviceFacts gpu = facts.addGpu(Vendor.NVIDIA, header.number());
      gpu.index = ordinal;
      Matcher device =
          DEVICE.matcher(deviceLines.size() == count ? deviceLines.get(ordinal).text() : "");
      if (device.matches()) {
        gpu.set(GpuField.MODEL, device.group(2));
        if (device.group(3) != null) {
          // CUDA's ordinal need not be the driver's index, so the address takes its place.
          gpu.pci = deviceLines.get(ordinal).pciAddress(device.group(3) + ".0");
          gpu.index = null;
        }
      }
    }
  }

  private void readRow(Line line, int row, boolean withHost, boolean rowSends)
      throws InputException {
    List<String> cells = WORDS.splitToList(line.text());
    if (!cells.get(0).equals(String.valueOf(row)) || cells.size() != facts.gpus.size() + 1) {
      throw line.error(
          "expected row " + row + " of nvbandwidth's table, with " + facts.gpus.size() + " cells");
    }
    if (text.stopsInside(line) && !line.text().matches("(?i).*(N/A|[.,]\\d\\d)")) {
      throw line.error("nvbandwidth's table is cut short");
    }
    for (int column = 0; column < facts.gpus.size(); column++) {
      double rate = rate(line, cells.get(column + 1));
      DeviceFacts gpu = facts.gpus.get(column);
      DeviceFacts peer = withHost ? null : facts.gpus.get(row);
      if (peer != null && peer != gpu) {
        // nvbandwidth leaves out the pairs that lack peer access.
        facts.pairs.add(new PairFact(gpu, peer, null, 0, rate > 0));
      }
      if (rate > 0 && peer != gpu) {
        facts.measured.add(
            peer != null && rowSends
                ? new MeasuredRate(peer, gpu, rate)
                : new MeasuredRate(gpu, peer, rate));
      }
    }
  }

  /** Returns a cell's GB/s; 0 if it was not measured. */
  private static double rate(Line line, String cell) throws InputException {
    if (cell.equalsIgnoreCase("N/A")) {
      return 0;
    }
    if (!cell.matches("\\d{1,5}([.,]\\d{1,2})?")) {
      throw line.error(SafeText.quote(cell) + " is not a bandwidth such as 26.34");
    }
    return Double.parseDouble(cell.replace(',', '.'));
  }
}
