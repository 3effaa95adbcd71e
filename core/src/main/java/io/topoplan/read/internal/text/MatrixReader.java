package io.topoplan.read.internal.text;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.internal.SafeText;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.NumaFacts;
import io.topoplan.read.internal.facts.PairFact;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads {@code nvidia-smi topo -m}, and the tables of the same shape from other commands. */
final class MatrixReader {
  private static final Pattern ACCELERATOR = Pattern.compile(GridScanner.ACCELERATOR);
  private static final Pattern NICS_LEFT_OUT =
      Pattern.compile("(?i)(\\d{1,6}) NICs found in the topology, only displaying (\\d{1,6})");
  private static final String DIAGONAL = "X";

  private final Grid grid;
  private final Vendor maker;
  private final Facts facts;
  private final List<DeviceFacts> devices = new ArrayList<>();

  /** For each device, the row and column that have its paths. */
  private final List<Integer> places = new ArrayList<>();

  private MatrixReader(Grid grid, Format format, Vendor maker) {
    this.maker = maker;
    this.grid = grid;
    this.facts = grid.header().startFacts(format);
  }

  static List<Facts> read(PastedText text) throws InputException {
    List<Facts> found = new ArrayList<>();
    MatrixDialect dialect = MatrixDialect.of(text.lines());
    for (Grid grid :
        GridScanner.scan(text, dialect == null ? text.lines() : dialect.translate(text.lines()))) {
      boolean p2p = PeerAccessCells.matches(grid);
      MatrixReader reader =
          new MatrixReader(
              grid,
              p2p ? Format.P2P_MATRIX : Format.MATRIX,
              dialect == null ? Vendor.NVIDIA : dialect.vendor());
      reader.readDevices(text);
      reader.checkDiagonal();
      if (p2p) {
        PeerAccessCells.read(text, grid, reader.devices, reader.places, reader.facts);
      } else {
        reader.readPaths();
        reader.readNumaNodes();
        reader.facts.showsFabric = dialect != null || !reader.isPcieOnly();
      }
      found.add(reader.facts);
    }
    if (!found.isEmpty()) {
      text.lines().forEach(line -> noticeNicsLeftOut(text, line));
    }
    return found;
  }

  private static void noticeNicsLeftOut(PastedText text, Line line) {
    Matcher counts = NICS_LEFT_OUT.matcher(line.text());
    if (line.text().contains("found") && counts.find()) {
      int missing = Integer.parseInt(counts.group(1)) - Integer.parseInt(counts.group(2));
      text.notice(
          line,
          ("the node has %s NICs, and nvidia-smi left %s of them out of the matrix; `topoplan"
                  + " capture` reads them all")
              .formatted(counts.group(1), missing));
    }
  }

  private void readDevices(PastedText text) throws InputException {
    List<Grid.Row> gpuRows =
        grid.rows().stream().filter(row -> ACCELERATOR.matcher(row.label()).matches()).toList();
    AffinityCells affinities = new AffinityCells(text, grid, gpuRows);
    MatrixColumns columns = new MatrixColumns(text, grid);
    Map<String, Integer> placeOfLabel = new HashMap<>();
    for (Grid.Row row : grid.rows()) {
      if (placeOfLabel.put(Ascii.toUpperCase(row.label()), placeOfLabel.size()) != null) {
        throw row.error(row.label() + " has two rows");
      }
    }
    List<String> others = new ArrayList<>();
    for (Grid.Row row : grid.rows()) {
      String label = Ascii.toUpperCase(row.label());
      int place = requireNonNull(placeOfLabel.get(label));
      Matcher accelerator = ACCELERATOR.matcher(label);
      if (accelerator.matches()) {
        Vendor vendor = label.startsWith("GPU") ? maker : Vendor.HUAWEI;
        DeviceFacts gpu = facts.addGpu(vendor, row.line().number());
        gpu.index = row.line().gpuIndex(accelerator.group(1));
        affinities.readInto(gpu, row);
        devices.add(gpu);
        places.add(place);
      } else if (MatrixColumns.isNic(label)) {
        DeviceFacts nic = facts.addNic(row.line().number());
        nic.index = facts.nics.size() - 1;
        nic.rdma = true;
        columns.nicName(row.label()).ifPresent(nic.names::add);
        devices.add(nic);
        places.add(placeOfLabel.getOrDefault(columns.dataPathOf(row.label()), place));
      } else {
        others.add(row.label());
      }
    }
    others.removeIf(label -> places.contains(placeOfLabel.get(Ascii.toUpperCase(label))));
    if (!others.isEmpty()) {
      String labels = SafeText.quote(String.join(" ", others));
      text.notice(
          grid.header(), "skipped " + labels + ": only the columns of GPUs and NICs are read");
    }
  }

  private void checkDiagonal() throws InputException {
    for (int i = 0; i < grid.rows().size(); i++) {
      Grid.Row row = grid.rows().get(i);
      if (row.cells().indexOf(DIAGONAL) != i || row.cells().lastIndexOf(DIAGONAL) != i) {
        throw row.error(row.label() + " must have an X in its own column and in no other");
      }
    }
  }

  private void readPaths() throws InputException {
    for (int i = 0; i < devices.size(); i++) {
      Grid.Row row = grid.rows().get(places.get(i));
      for (int j = 0; j < i; j++) {
        Grid.Row mirror = grid.rows().get(places.get(j));
        String cell = row.cells().get(places.get(j));
        String back = mirror.cells().get(places.get(i));
        if (!cell.equals(back)) {
          String here = row.label() + " to " + mirror.label() + " is " + cell;
          String there = mirror.label() + " to " + row.label() + " is " + back;
          throw row.error(
              "the matrix is asymmetric: %s, but %s on line %s"
                  .formatted(here, there, mirror.line().number()));
        }
        readPath(row, cell, devices.get(j), devices.get(i));
      }
    }
  }

  private void readPath(Grid.Row row, String cell, DeviceFacts a, DeviceFacts b)
      throws InputException {
    PathClass pathClass =
        switch (cell) {
          case "PIX", "PSB" -> PathClass.PIX;
          case "SYS", "SOC", "QPI" -> PathClass.SYS;
          case "HCCS", "HCCS_SW" -> PathClass.HCCS;
          case "PXB", "PHB", "NODE", "SIO", "XGMI" -> PathClass.valueOf(cell);
          case "NA" -> PathClass.UNKNOWN;
          default -> cell.startsWith("LINK") ? PathClass.VENDOR_LINK : PathClass.NVLINK;
        };
    int links = pathClass.isFabric() ? 1 : 0;
    if (pathClass == PathClass.NVLINK || pathClass == PathClass.VENDOR_LINK) {
      links = requireNonNullElse(Ints.tryParse(CharMatcher.inRange('0', '9').retainFrom(cell)), 0);
    }
    if (pathClass.isFabric() && (links == 0 || a.vendor == null || b.vendor == null)) {
      throw row.error(row.label() + " has the cell " + cell + ", which is not valid there");
    }
    if (pathClass != PathClass.UNKNOWN) {
      facts.pairs.add(PairFact.path(a, b, pathClass, links));
    }
  }

  private void readNumaNodes() throws InputException {
    for (DeviceFacts gpu : facts.gpus) {
      CpuSet cpus = requireNonNullElse(gpu.cpus, CpuSet.empty());
      facts.cpus.online = facts.cpus.online.union(cpus);
      if (gpu.numaNode == null) {
        continue;
      }
      NumaFacts own = facts.numaNode(gpu.numaNode);
      own.line = gpu.line;
      for (Map.Entry<NumaId, NumaFacts> entry : facts.numaNodes.entrySet()) {
        NumaFacts other = entry.getValue();
        if (other != own && other.cpus != null && other.cpus.intersects(cpus)) {
          String here = cpus.intersection(other.cpus) + " are on NUMA node " + gpu.numaNode.index();
          String there = "node " + entry.getKey().index() + " on line " + other.line;
          throw facts.error(gpu.line, "CPUs " + here + " here, but on " + there);
        }
      }
      if (gpu.cpus != null) {
        own.cpus = own.cpus == null ? cpus : own.cpus.union(cpus);
      }
    }
  }

  /**
   * Returns whether the matrix shows only PCIe paths. {@code topo -mp} hides NVLink, and only its
   * legend, which lacks NV#, gives that away.
   */
  private boolean isPcieOnly() {
    boolean fabric =
        facts.pairs.stream().anyMatch(pair -> pair.links() > 0)
            || grid.after().stream().anyMatch(line -> line.text().matches(".*(NV#|HCCS) ?=.*"));
    return !fabric && grid.after().stream().anyMatch(line -> line.text().matches(".*NODE ?=.*"));
  }
}
