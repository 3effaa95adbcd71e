package io.topoplan.read.internal.text;

import com.google.common.primitives.Ints;
import io.topoplan.model.PciAddress;
import io.topoplan.model.internal.GpuUse;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.PciIds;
import java.util.ArrayList;
import java.util.List;

/** Reads {@code nvidia-smi --query-compute-apps=... --format=csv}, for which GPUs have a job. */
final class ComputeAppsReader {
  private ComputeAppsReader() {}

  static List<Facts> read(PastedText text) {
    List<Facts> found = new ArrayList<>();
    List<String> headings = List.of();
    char delimiter = ',';
    for (int i = 0; i < text.lines().size(); i++) {
      Line line = text.lines().get(i);
      for (char candidate : line.text().contains("pid") ? Csv.DELIMITERS : List.<Character>of()) {
        List<String> cells = Csv.cells(text.original(i), candidate);
        if (cells.contains("pid") && (cells.contains("gpu_uuid") || cells.contains("gpu_bus_id"))) {
          headings = cells;
          delimiter = candidate;
          found.add(line.startFacts(Format.DRIVER_QUERY));
        }
      }
      List<String> cells = headings.isEmpty() ? headings : Csv.cells(text.original(i), delimiter);
      if (cells.size() == headings.size()
          && Ints.tryParse(cell(cells, headings, "pid")) != null
          && GpuUse.isJob(cell(cells, headings, "process_name"), false, 0)) {
        PciAddress address = PciIds.addressOrNull(cell(cells, headings, "gpu_bus_id"));
        found
            .get(found.size() - 1)
            .gpusInUse
            .add(address == null ? cell(cells, headings, "gpu_uuid") : address.toString());
      }
    }
    return found;
  }

  private static String cell(List<String> cells, List<String> headings, String name) {
    return headings.contains(name) ? cells.get(headings.indexOf(name)) : "";
  }
}
