package io.topoplan.read.internal.text;

import com.google.common.base.Splitter;
import io.topoplan.input.InputException;
import io.topoplan.internal.SafeText;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.GpuField;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the columns at the end of a matrix's GPU rows, where any cell may be blank. */
final class AffinityCells {
  /** Starts a value that names the NUMA node under no heading. */
  static final String NUMA_REMARK = "NUMA ";

  private static final String UNKNOWN = "N/A";

  /** One node, or as on Grace the CPU's node and then ranges of GPU memory nodes. */
  private static final Pattern NODE_CELL = Pattern.compile("(?i)N/A|\\d+|\\d+,\\d+-[\\d,-]+");

  private final PastedText text;
  private final Grid grid;
  private final List<Grid.Row> gpuRows;

  AffinityCells(PastedText text, Grid grid, List<Grid.Row> gpuRows) {
    this.text = text;
    this.grid = grid;
    this.gpuRows = gpuRows;
  }

  void readInto(DeviceFacts gpu, Grid.Row row) throws InputException {
    refuseIfCutShort(row);
    if (row.values().size() == 1 && row.values().get(0).startsWith(NUMA_REMARK)) {
      gpu.numaNode = row.line().numaId(row.values().get(0).substring(NUMA_REMARK.length()));
      return;
    }
    List<String> values = aligned(row);
    for (int i = 0; i < values.size(); i++) {
      String value = values.get(i);
      if (!value.equalsIgnoreCase(UNKNOWN)) {
        Grid.Column column = grid.columns().get(i);
        CpuSet list = ascendingList(row, column, value);
        switch (column) {
          case CPU_AFFINITY -> gpu.cpus = list;
          case NUMA_AFFINITY -> gpu.numaNode = cpuNode(row, value);
          case GPU_NUMA_ID ->
              gpu.set(GpuField.MEMORY_NODE, row.line().numaId(Integer.toString(list.first())));
        }
      }
    }
  }

  /** Returns the NUMA node in a cell, or null for a range, which a VM without a topology shows. */
  private static @Nullable NumaId cpuNode(Grid.Row row, String cell) throws InputException {
    String first = Splitter.on(',').split(cell).iterator().next();
    return first.contains("-") ? null : row.line().numaId(first);
  }

  /** Returns one value for each column. */
  private List<String> aligned(Grid.Row row) throws InputException {
    List<String> values = new ArrayList<>(row.values());
    int missing = grid.columns().size() - values.size();
    if (missing < 0) {
      throw row.error(
          "%s has %s values after its cells, but the header has %s columns for them"
              .formatted(row.label(), values.size(), grid.columns().size()));
    }
    // The CPU list is blank when the caller may use none of the GPU's CPUs.
    boolean cpusBlank = values.isEmpty() || NODE_CELL.matcher(values.get(0)).matches();
    if (missing > 0
        && !cpusBlank
        && gpuRows.stream().anyMatch(other -> other.values().size() > values.size())) {
      throw row.error(
          row.label() + " lacks values that other rows have; it was edited or cut short");
    }
    values.addAll(cpusBlank ? 0 : values.size(), Collections.nCopies(missing, UNKNOWN));
    return values;
  }

  private void refuseIfCutShort(Grid.Row row) throws InputException {
    if (!text.stopsInside(row.line()) || gpuRows.size() < 2) {
      return;
    }
    List<String> above = gpuRows.get(gpuRows.size() - 2).values();
    String own = String.join(" ", row.values());
    String other = String.join(" ", above);
    if (row.values().size() < above.size() || (other.startsWith(own) && !other.equals(own))) {
      throw row.error("the text ends inside the row of " + row.label() + "; it is cut short");
    }
  }

  /**
   * Parses a list, and refuses one that repeats a number. The driver sorts its lists, so {@code
   * 0-23,4} is a truncated {@code 0-23,48-71}.
   */
  private static CpuSet ascendingList(Grid.Row row, Grid.Column column, String cell)
      throws InputException {
    String heading = column.heading + " of " + row.label();
    CpuSet all = row.line().cpuList(heading, cell);
    CpuSet seen = CpuSet.empty();
    for (String item : Splitter.on(',').split(cell)) {
      CpuSet part = CpuSet.parse(item);
      if (part.intersects(seen)) {
        throw row.error(heading + ": " + SafeText.quote(cell) + " repeats itself; it is cut short");
      }
      seen = seen.union(part);
    }
    return all;
  }
}
