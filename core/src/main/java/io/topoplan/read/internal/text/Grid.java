package io.topoplan.read.internal.text;

import io.topoplan.input.InputException;
import java.util.List;

/**
 * A square table of devices as nvidia-smi and npu-smi print it, checked for shape but not yet for
 * meaning.
 *
 * @param columns the headings after the devices, in their order
 * @param after the lines from the table's end to the next table, where its legends are
 */
record Grid(Line header, List<Column> columns, List<Row> rows, List<Line> after) {
  /** A column that is not a device. */
  enum Column {
    CPU_AFFINITY("CPU Affinity"),
    NUMA_AFFINITY("NUMA Affinity"),
    GPU_NUMA_ID("GPU NUMA ID");

    final String heading;

    Column(String heading) {
      this.heading = heading;
    }
  }

  /**
   * One device's row.
   *
   * @param cells one for each device, in upper case
   * @param values what follows them; a blank cell leaves no value
   */
  record Row(Line line, String label, List<String> cells, List<String> values) {
    InputException error(String problem) {
      return line.error(problem);
    }
  }
}
