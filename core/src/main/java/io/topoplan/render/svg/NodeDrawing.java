package io.topoplan.render.svg;

import static com.google.common.math.IntMath.divide;
import static java.math.RoundingMode.CEILING;
import static java.util.Comparator.comparingInt;

import com.google.common.collect.Iterables;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.Spelling;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Link;
import io.topoplan.model.Nic;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import io.topoplan.model.internal.Cpus;
import io.topoplan.model.internal.RangeList;
import io.topoplan.render.svg.Svg.Box;
import io.topoplan.render.svg.Svg.Font;
import io.topoplan.render.svg.Svg.Pen;
import io.topoplan.render.svg.Svg.Point;
import io.topoplan.render.text.Labels;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Draws a node from the top down: packages, NUMA nodes and cores, the PCIe tree, and the GPUs. */
public final class NodeDrawing {
  private static final double SLOT = 92;
  private static final double GAP = 8;
  private static final double TIER_GAP = 22;
  private static final double LABEL_HEIGHT = 20;
  private static final double NIC_HEIGHT = 18;
  private static final double GPU_HEIGHT = 50;
  private static final double CORE = 10;
  private static final double NARROWEST_NODE = 150;
  private static final int MAX_NICS_IN_A_BOX = 12;

  private final Topology topology;
  private final RankColours colours;
  private final BottleneckMarks bottleneck;
  private final List<NodeTree.Root> roots;
  private final Svg svg = new Svg();
  private final Map<GpuId, Box> gpuBoxes = new TreeMap<>();
  private final Map<Vertex, Box> nodeBoxes = new HashMap<>();

  /** The top of each tier of bridges and switches, and last that of the GPUs. */
  private final List<Double> tierTops = new ArrayList<>();

  /** Prepares a picture in which the links of a bottleneck are marked. */
  public NodeDrawing(Topology topology, RankColours colours, List<Link> bottleneck) {
    this.bottleneck = new BottleneckMarks(bottleneck);
    this.topology = topology;
    this.colours = colours;
    this.roots = NodeTree.of(topology).stream().sorted(comparingInt(this::packageOf)).toList();
  }

  public Svg draw() {
    double top = topology.cpus().packages().isEmpty() ? 0 : LABEL_HEIGHT + 2;
    double height = roots.stream().mapToDouble(this::nodeHeight).max().orElseThrow();
    layOutTiers(top + height + GAP + TIER_GAP);
    double x = GAP;
    double packageStart = 0;
    for (int i = 0; i < roots.size(); i++) {
      NodeTree.Root root = roots.get(i);
      drawNode(root, new Box(x, top, nodeWidth(root) - GAP, height));
      x += nodeWidth(root);
      int socket = packageOf(root);
      if (i + 1 == roots.size() || packageOf(roots.get(i + 1)) != socket) {
        if (socket < topology.cpus().packages().size()) {
          svg.backdrop(
              new Box(packageStart, 0, x - packageStart, top + height + GAP), Palette.PACKAGE);
          svg.text(packageStart + GAP, 15, "Package " + socket, Font.FAINT);
        }
        packageStart = x + GAP;
        x += 2 * GAP;
      }
    }
    bottleneck.drawBetweenNumaNodes(svg, nodeBoxes);
    new FabricDrawing(svg, gpuBoxes, nodeBoxes, topology.links(), bottleneck).draw();
    drawFootnotes();
    return svg;
  }

  /** Returns the index of a NUMA node's package, or the highest int if it is in no single one. */
  private int packageOf(NodeTree.Root root) {
    int socket =
        Iterables.indexOf(topology.cpus().packages(), cpus -> cpus.containsAll(root.cpus()));
    return socket < 0 || root.cpus().isEmpty() ? Integer.MAX_VALUE : socket;
  }

  private void layOutTiers(double first) {
    double y = first;
    for (List<Branch> tier = below(roots.stream().map(NodeTree.Root::tree).toList());
        !tier.isEmpty();
        tier = below(tier)) {
      tierTops.add(y);
      y += tier.stream().mapToDouble(NodeDrawing::boxHeight).max().orElseThrow() + TIER_GAP;
    }
    tierTops.add(y);
  }

  private static List<Branch> below(List<Branch> tier) {
    return tier.stream().flatMap(branch -> branch.branches.stream()).toList();
  }

  private static double span(Branch branch) {
    return Math.max(
        SLOT,
        SLOT * branch.gpus.size() + branch.branches.stream().mapToDouble(NodeDrawing::span).sum());
  }

  private double nodeWidth(NodeTree.Root root) {
    return Math.max(roots.size() == 1 ? 2 * NARROWEST_NODE : NARROWEST_NODE, span(root.tree()));
  }

  private List<CpuSet> cores(NodeTree.Root root) {
    return Cpus.coresOf(topology.cpus(), root.cpus());
  }

  private int coresPerRow(NodeTree.Root root) {
    int fitting = (int) ((nodeWidth(root) - 3 * GAP) / CORE);
    int cores = Math.max(1, cores(root).size());
    return divide(cores, divide(cores, fitting, CEILING), CEILING);
  }

  private double nodeHeight(NodeTree.Root root) {
    return 44 + CORE * divide(cores(root).size(), coresPerRow(root), CEILING);
  }

  private void drawNode(NodeTree.Root root, Box box) {
    nodeBoxes.put(root.vertex(), box);
    String cpus = root.cpus().isEmpty() ? "CPUs unknown" : "CPUs " + Labels.brief(root.cpus());
    svg.box(box, Palette.NUMA, root.tree().inferred, "CPUs " + root.cpus());
    svg.text(box.x() + GAP, box.y() + 17, root.tree().label, Font.NAME);
    if (root.memoryBytes().isPresent()) {
      String size = Spelling.gibibytes(root.memoryBytes().get());
      svg.text(box.right() - GAP - Font.FAINT.width(size), box.y() + 17, size, Font.FAINT);
    }
    svg.text(box.x() + GAP, box.y() + 31, Font.FAINT.fit(cpus, box.width() - GAP), Font.FAINT);
    List<CpuSet> cores = cores(root);
    int perRow = coresPerRow(root);
    for (int i = 0; i < cores.size(); i++) {
      int row = i / perRow;
      Box square =
          new Box(box.x() + GAP + i % perRow * CORE, box.y() + 38 + row * CORE, CORE - 2, CORE - 2);
      svg.tile(square, colours.ofCore(cores.get(i)), "CPUs " + cores.get(i));
    }
    drawBelow(root.tree(), box, 0);
  }

  /** Draws the branches and GPUs below a box, centred under it and in GPU order. */
  private void drawBelow(Branch branch, Box from, int tier) {
    double x = from.centre() - span(branch) / 2;
    double fork = tierTops.get(tier) - TIER_GAP / 2;
    Deque<Gpu> gpus = new ArrayDeque<>(branch.gpus);
    Deque<Branch> branches =
        new ArrayDeque<>(branch.branches.stream().sorted(comparingInt(Branch::firstGpu)).toList());
    while (!gpus.isEmpty() || !branches.isEmpty()) {
      boolean gpuNext =
          branches.isEmpty()
              || (!gpus.isEmpty() && gpus.getFirst().id().index() < branches.getFirst().firstGpu());
      double width = gpuNext ? SLOT : span(branches.getFirst());
      Vertex below = gpuNext ? gpus.getFirst().id() : branches.getFirst().junction;
      Box to =
          gpuNext ? drawGpu(gpus.removeFirst(), x) : drawBranch(branches.removeFirst(), x, tier);
      svg.line(
          bottleneck.hasUplinkOf(below) ? BottleneckMarks.PEN : new Pen(Palette.LINE, 1.2),
          new Point(from.centre(), from.bottom()),
          new Point(from.centre(), fork),
          new Point(to.centre(), fork),
          new Point(to.centre(), to.y()));
      x += width;
    }
  }

  private static int nicColumns(Branch branch) {
    return Math.max(1, Math.min(Math.min(2, branch.nics.size()), (int) (span(branch) / SLOT)));
  }

  private static double boxHeight(Branch branch) {
    int rows = divide(Math.min(MAX_NICS_IN_A_BOX, branch.nics.size()), nicColumns(branch), CEILING);
    return LABEL_HEIGHT + rows * NIC_HEIGHT + (rows > 0 ? 2 : 0);
  }

  private Box drawBranch(Branch branch, double x, int tier) {
    int columns = nicColumns(branch);
    double width = columns * SLOT - GAP;
    Box box = new Box(x + (span(branch) - width) / 2, tierTops.get(tier), width, boxHeight(branch));
    svg.box(box, Palette.SWITCH, branch.inferred, "");
    svg.centred(box.centre(), box.y() + 14, branch.label, Font.FAINT);
    double pitch = (width - 3) / columns;
    for (int i = 0; i < Math.min(MAX_NICS_IN_A_BOX, branch.nics.size()); i++) {
      Nic nic = branch.nics.get(i);
      int row = i / columns;
      int hidden = i == MAX_NICS_IN_A_BOX - 1 ? branch.nics.size() - MAX_NICS_IN_A_BOX : 0;
      double top = box.y() + LABEL_HEIGHT + row * NIC_HEIGHT;
      Box chip = new Box(box.x() + 3 + i % columns * pitch, top, pitch - 3, NIC_HEIGHT - 2);
      String hover = nic.label() + " " + Labels.text(nic.pci()) + (nic.down() ? " down" : "");
      String label =
          hidden > 0 ? "and " + (hidden + 1) + " more" : Font.PLAIN.fit(nic.label(), chip.width());
      svg.tile(chip, colours.of(nic), hover.strip());
      if (bottleneck.hasUplinkOf(nic.id())) {
        svg.outline(chip, BottleneckMarks.PEN);
      }
      svg.centred(chip.centre(), chip.y() + 11.5, label, Font.PLAIN);
    }
    drawBelow(branch, box, tier + 1);
    return box;
  }

  private Box drawGpu(Gpu gpu, double x) {
    Box box = new Box(x + GAP / 2, tierTops.get(tierTops.size() - 1), SLOT - GAP, GPU_HEIGHT);
    gpuBoxes.put(gpu.id(), box);
    List<Integer> ranks = colours.on(gpu.id());
    List<String> details = new ArrayList<>();
    if (!ranks.isEmpty()) {
      details.add(
          (ranks.size() == 1 ? "rank " : "ranks ")
              + RangeList.of(ranks.stream().mapToInt(Integer::intValue)));
    } else if (!gpu.usable()) {
      details.add("not usable");
    }
    gpu.pci().ifPresent(address -> details.add(address.toString()));
    svg.box(box, colours.of(gpu), !gpu.usable(), gpu.model().orElse(gpu.id().toString()));
    double baseline = box.y() + 29 - 6 * details.size();
    svg.centred(box.centre(), baseline, gpu.id().toString(), Font.NAME);
    for (String detail : details) {
      baseline += 12.5;
      svg.centred(box.centre(), baseline, Font.PLAIN.fit(detail, box.width()), Font.PLAIN);
    }
    return box;
  }

  private void drawFootnotes() {
    List<String> notes = new ArrayList<>();
    if (roots.stream().anyMatch(root -> !root.cpus().isEmpty())) {
      notes.add(topology.cpus().cores().isEmpty() ? "A square is a CPU." : "A square is a core.");
    }
    if (roots.stream().flatMap(root -> root.tree().all()).anyMatch(branch -> branch.inferred)
        || topology.links().stream().anyMatch(link -> link.kind().isFabric() && link.inferred())) {
      notes.add("Dashed boxes are inferred, not read.");
    }
    if (!bottleneck.links().isEmpty()) {
      notes.add("Red marks the bottleneck.");
    }
    long memoryOnly =
        topology.numaNodes().stream().filter(node -> !nodeBoxes.containsKey(node.id())).count();
    long virtual = topology.nics().stream().filter(Nic::virtualFunction).count();
    if (memoryOnly > 0) {
      notes.add("Not drawn: " + Plurals.count(memoryOnly, "NUMA node") + " without CPUs.");
    }
    if (virtual > 0) {
      notes.add("Not drawn: " + Plurals.count(virtual, "virtual function") + ".");
    }
    svg.text(GAP, svg.bottom() + 18, String.join(" ", notes), Font.FAINT);
  }
}
