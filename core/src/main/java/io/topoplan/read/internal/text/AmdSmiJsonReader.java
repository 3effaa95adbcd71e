package io.topoplan.read.internal.text;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableMap;
import io.topoplan.input.InputException;
import io.topoplan.json.internal.JsonValue;
import io.topoplan.read.internal.facts.Facts;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** Reads {@code amd-smi topology --json}: a list of GPUs, each with its links to all. */
public final class AmdSmiJsonReader {
  private static final Map<String, AmdTables.Kind> FIELDS =
      ImmutableMap.of(
          "link_type",
          AmdTables.Kind.LINK_TYPE,
          "weight",
          AmdTables.Kind.WEIGHT,
          "num_hops",
          AmdTables.Kind.HOPS,
          "bandwidth",
          AmdTables.Kind.BANDWIDTH,
          "link_status",
          AmdTables.Kind.ACCESS);

  private AmdSmiJsonReader() {}

  public static List<Facts> read(JsonValue json) throws InputException {
    if (!json.node().path(0).has("links")) {
      return List.of();
    }
    Line first = new Line(json.source(), 1, "");
    List<JsonValue> gpus = json.list(gpu -> gpu);
    AmdTables tables = new AmdTables(first);
    for (JsonValue gpu : gpus) {
      if (gpu.get("links").node().size() != gpus.size()) {
        throw gpu.get("links")
            .error(
                "must have a link to each of the " + gpus.size() + " GPUs; run amd-smi without -g");
      }
      tables.gpu(first.gpuIndex(String.valueOf(gpu.get("gpu").index())), first).pci =
          gpu.get("bdf").orNull(JsonValue::pci);
    }
    for (Map.Entry<String, AmdTables.Kind> field : FIELDS.entrySet()) {
      SortedMap<Integer, AmdTables.Row> rows = new TreeMap<>();
      for (JsonValue gpu : gpus) {
        List<String> cells =
            gpu.get("links")
                .list(link -> Ascii.toUpperCase(link.node().path(field.getKey()).asText("N/A")));
        if (rows.put(gpu.get("gpu").index(), new AmdTables.Row(first, cells)) != null) {
          throw gpu.get("gpu").error("is listed twice");
        }
      }
      if (json.node().path(0).path("links").path(0).has(field.getKey())) {
        tables.add(field.getValue(), first, rows);
      }
    }
    return List.of(tables.finish());
  }
}
