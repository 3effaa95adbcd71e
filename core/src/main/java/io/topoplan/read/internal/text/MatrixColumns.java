package io.topoplan.read.internal.text;

import com.google.common.base.Ascii;
import io.topoplan.input.InputException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Identifies a matrix's columns other than GPUs, from their labels and the legend. */
final class MatrixColumns {
  private static final Pattern NUMBERED_NIC = Pattern.compile("(?i)NIC\\d+");

  /** Drivers before 520 label a column with its RDMA device, as the kernel or udev names it. */
  private static final Pattern RDMA_DEVICE =
      Pattern.compile(
          "(?i)(?:mlx\\d|mthca|ib|roce|rdma|iw|opa|hfi|qib|bnxt_re|irdma|i40iw|qedr|cxgb|efa|erdma|ionic|hns|mana"
              + "|hca|rail|bond|eth|en[ops]).*");

  private static final Pattern LEGEND =
      Pattern.compile(
          "(?i)\\b(?:(NIC\\d+) ?: ?([\\w.-]+)|(DD\\d+) ?: ?([\\w.-]+) data.direct function)$");

  /** The NICs' names, by label in upper case. */
  private final Map<String, String> names = new HashMap<>();

  /** The label of each Data Direct function, by the name of its NIC. */
  private final Map<String, String> dataDirect = new HashMap<>();

  MatrixColumns(PastedText text, Grid grid) throws InputException {
    for (Line line : grid.after()) {
      Matcher entry = LEGEND.matcher(line.text());
      if (!entry.find()) {
        continue;
      }
      if (entry.group(3) != null) {
        dataDirect.putIfAbsent(entry.group(4), Ascii.toUpperCase(entry.group(3)));
      } else if (!names.containsKey(Ascii.toUpperCase(entry.group(1)))) {
        addName(text, line, entry.group(1), entry.group(2));
      }
    }
  }

  private void addName(PastedText text, Line line, String label, String name)
      throws InputException {
    if (text.stopsInside(line) && (names.containsValue(name) || name.endsWith("_"))) {
      throw line.error("the text ends inside the name of " + label + "; it is cut short");
    }
    if (names.containsValue(name)) {
      throw line.error("the NIC Legend has " + name + " twice");
    }
    names.put(Ascii.toUpperCase(label), name);
  }

  static boolean isNic(String label) {
    return NUMBERED_NIC.matcher(label).matches() || RDMA_DEVICE.matcher(label).matches();
  }

  /** Returns a NIC's name, unless only a legend that is missing would give it. */
  Optional<String> nicName(String label) {
    return NUMBERED_NIC.matcher(label).matches()
        ? Optional.ofNullable(names.get(Ascii.toUpperCase(label)))
        : Optional.of(label);
  }

  /**
   * Returns the label of the row that has a NIC's paths. A NIC with a Data Direct function, as on
   * GB300, has a second PCIe link beside a GPU, and the data takes that one.
   */
  String dataPathOf(String label) {
    return nicName(label).map(dataDirect::get).orElse(Ascii.toUpperCase(label));
  }
}
