package io.topoplan.read.internal.xml;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import com.google.common.primitives.Doubles;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Link;
import io.topoplan.model.PathClass;
import io.topoplan.model.internal.Generations;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.FabricLink;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.NumaFacts;
import io.topoplan.read.internal.facts.PairFact;
import java.util.List;
import java.util.Optional;

/** Reads hwloc's distance tables: NUMA latency, and NVLink and XGMI bandwidth. */
final class HwlocDistances {
  private static final Splitter WORDS = Splitter.on(CharMatcher.whitespace()).omitEmptyStrings();

  private final Element table;
  private final List<String> objects;
  private final List<String> values;

  private HwlocDistances(Element table) throws InputException {
    this.table = table;
    this.objects = words(table, "indexes");
    this.values = words(table, "u64values");
    if (values.size() != (long) objects.size() * objects.size()) {
      throw table.error(
          "the table has " + values.size() + " values for " + objects.size() + " objects");
    }
  }

  private static List<String> words(Element table, String child) {
    return table.children(child).stream().flatMap(part -> WORDS.splitToStream(part.text)).toList();
  }

  static void read(
      Element root, List<Element> oldTables, List<Element> nodes, HwlocDevices devices, Facts facts)
      throws InputException {
    for (Element table : oldTables) {
      readVersionOne(table, nodes, facts);
    }
    for (Element table :
        Iterables.concat(root.children("distances2"), root.children("distances2hetero"))) {
      String name = table.get("name");
      if (name.equals("NVLinkBandwidth") || name.equals("XGMIBandwidth")) {
        Link.Kind kind = name.startsWith("XGMI") ? Link.Kind.XGMI : Link.Kind.NVLINK;
        new HwlocDistances(table).readFabric(kind, devices, facts);
      } else if (table.get("type").equals("NUMANode")
          && name.matches("|NUMALatency")
          && table.get("indexing").equals("os")) {
        new HwlocDistances(table).readLatencies(facts);
      }
    }
  }

  /** Reads hwloc 1's distances, which are in the file's order of nodes and relative to a base. */
  private static void readVersionOne(Element table, List<Element> nodes, Facts facts)
      throws InputException {
    List<Element> cells = table.children("latency");
    Double base = Doubles.tryParse(table.get("latency_base"));
    if (base == null || cells.size() != (long) nodes.size() * nodes.size()) {
      return;
    }
    for (int i = 0; i < cells.size(); i++) {
      Element from = nodes.get(i / nodes.size());
      Element to = nodes.get(i % nodes.size());
      double distance = base * requireNonNullElse(Doubles.tryParse(cells.get(i).get("value")), 0.0);
      if (distance >= 1 && distance < CpuSet.LIMIT - 1) {
        NumaFacts node = facts.numaNode(from.numaId("os_index"));
        node.distances.put(to.numaId("os_index"), (int) Math.round(distance));
      }
    }
  }

  private int value(int row, int column) throws InputException {
    return table.line.wholeNumber("distance", values.get(row * objects.size() + column));
  }

  private void readLatencies(Facts facts) throws InputException {
    for (int row = 0; row < objects.size(); row++) {
      NumaFacts node = facts.numaNodes.get(table.line.numaId(objects.get(row)));
      for (int column = 0; node != null && column < objects.size(); column++) {
        node.distances.put(table.line.numaId(objects.get(column)), value(row, column));
      }
    }
  }

  private void readFabric(Link.Kind kind, HwlocDevices devices, Facts facts) throws InputException {
    facts.showsFabric = true;
    for (int row = 0; row < objects.size(); row++) {
      DeviceFacts gpu = devices.gpu(objectIndex(row));
      for (int column = 0; gpu != null && column < objects.size(); column++) {
        DeviceFacts peer = devices.gpu(objectIndex(column));
        int megabytes = value(row, column);
        // The partitions of one AMD GPU each have a row.
        if (megabytes == 0 || peer == gpu) {
          continue;
        }
        if (kind == Link.Kind.XGMI) {
          // The figure is a constant, which says only that the two are in one hive.
          if (peer != null) {
            facts.pairs.add(PairFact.path(gpu, peer, PathClass.XGMI, 1));
          }
          continue;
        }
        int count = nvlinks(gpu, megabytes);
        if (peer != null) {
          facts.fabricLinks.add(FabricLink.toGpu(gpu, peer, kind, count));
        } else {
          boolean toCpu = objects.get(column).startsWith("Package:");
          facts.fabricLinks.add(
              FabricLink.nvlinkTo(gpu, toCpu ? FabricLink.End.CPU : FabricLink.End.SWITCH, count));
        }
      }
    }
  }

  private String objectIndex(int position) {
    return objects.get(position).substring(objects.get(position).indexOf(':') + 1);
  }

  /**
   * Returns the number of NVLinks that a bandwidth stands for. hwloc adds 20000, 25000 or 50000 for
   * each link, by its generation.
   */
  private int nvlinks(DeviceFacts gpu, int megabytes) throws InputException {
    String model = gpu.get(GpuField.MODEL);
    Double byModel =
        Optional.ofNullable(model)
            .map(Generations::ofName)
            .or(() -> Optional.ofNullable(gpu.get(GpuField.GENERATION)))
            .map(LinkRates::perLink)
            .orElse(null);
    int perLink =
        byModel != null && byModel == 50 ? 50_000 : megabytes % 25_000 == 0 ? 25_000 : 20_000;
    if (megabytes / perLink > 72) {
      throw table.error("no GPU has NVLinks for " + megabytes + " MB/s");
    }
    gpu.fabricGigabytesPerLink = byModel != null ? byModel : perLink / 1000.0;
    return Math.max(1, megabytes / perLink);
  }
}
