package io.topoplan.render.svg;

import static java.util.Comparator.comparingInt;

import com.google.common.collect.Iterables;
import com.google.common.math.IntMath;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.RangeList;
import io.topoplan.internal.Spelling;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import io.topoplan.model.internal.Cpus;
import io.topoplan.render.text.Labels;
import java.math.RoundingMode;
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
  private final List<NodeTree.Root> roots;
  private final Svg svg = new Svg();
  private final Map<GpuId, Svg.Box> gpuBoxes = new TreeMap<>();
  private final Map<Vertex, Svg.Box> nodeBoxes = new HashMap<>();

  /** The top of each tier of bridges and switches, and last that of the GPUs. */
  private final List<Double> tierTops = new ArrayList<>();

  public NodeDrawing(Topology topology, RankColours colours) {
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
      drawNode(root, new Svg.Box(x, top, nodeWidth(root) - GAP, height));
      x += nodeWidth(root);
      int socket = packageOf(root);
      if (i + 1 == roots.size() || packageOf(roots.get(i + 1)) != socket) {
        if (socket < topology.cpus().packages().size()) {
          svg.backdrop(
              new Svg.Box(packageStart, 0, x - packageStart, top + height + GAP), Palette.PACKAGE);
          svg.text(packageStart + GAP, 15, "Package " + socket, Svg.Font.FAINT);
        }
        packageStart = x + GAP;
        x += 2 * GAP;
      }
    }
    new FabricDrawing(svg, gpuBoxes, nodeBoxes).draw(topology.links());
    drawFootnotes();
    return svg;
  }

  /**
   * Returns the position of a NUMA node's package. A NUMA node that is in no one package sorts
   * after those that are.
   */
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
    return IntMath.divide(
        cores, IntMath.divide(cores, fitting, RoundingMode.CEILING), RoundingMode.CEILING);
  }

  private double nodeHeight(NodeTree.Root root) {
    return 44 + CORE * IntMath.divide(cores(root).size(), coresPerRow(root), RoundingMode.CEILING);
  }

  private void drawNode(NodeTree.Root root, Svg.Box box) {
    nodeBoxes.put(root.vertex(), box);
    String cpus = root.cpus().isEmpty() ? "CPUs unknown" : "CPUs " + Labels.brief(root.cpus());
    svg.box(box, Palette.NUMA, root.tree().inferred, "CPUs " + root.cpus());
    svg.text(box.x() + GAP, box.y() + 17, root.tree().label, Svg.Font.NAME);
    root.memoryBytes()
        .map(Spelling::gibibytes)
        .ifPresent(
            size ->
                svg.text(
                    box.right() - GAP - Svg.Font.FAINT.width(size),
                    box.y() + 17,
                    size,
                    Svg.Font.FAINT));
    svg.text(
        box.x() + GAP, box.y() + 31, Svg.Font.FAINT.fit(cpus, box.width() - GAP), Svg.Font.FAINT);
    List<CpuSet> cores = cores(root);
    int perRow = coresPerRow(root);
    for (int i = 0; i < cores.size(); i++) {
      int row = i / perRow;
      svg.tile(
          new Svg.Box(
              box.x() + GAP + i % perRow * CORE, box.y() + 38 + row * CORE, CORE - 2, CORE - 2),
          colours.ofCore(cores.get(i)),
          "CPUs " + cores.get(i));
    }
    drawBelow(root.tree(), box, 0);
  }

  /**
   * Draws the branches and GPUs that hang from a box, centred under it, in the order of their GPUs.
   */
  private void drawBelow(Branch branch, Svg.Box from, int tier) {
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
      Svg.Box to =
          gpuNext ? drawGpu(gpus.removeFirst(), x) : drawBranch(branches.removeFirst(), x, tier);
      svg.line(
          Palette.LINE,
          1.2,
          from.centre(),
          from.bottom(),
          from.centre(),
          fork,
          to.centre(),
          fork,
          to.centre(),
          to.y());
      x += width;
    }
  }

  private static int nicColumns(Branch branch) {
    return Math.max(1, Math.min(Math.min(2, branch.nics.size()), (int) (span(branch) / SLOT)));
  }

  private static double boxHeight(Branch branch) {
    int rows =
        IntMath.divide(
            Math.min(MAX_NICS_IN_A_BOX, branch.nics.size()),
            nicColumns(branch),
            RoundingMode.CEILING);
    return LABEL_HEIGHT + rows * NIC_HEIGHT + (rows > 0 ? 2 : 0);
  }

  private Svg.Box drawBranch(Branch branch, double x, int tier) {
    int columns = nicColumns(branch);
    double width = columns * SLOT - GAP;
    Svg.Box box =
        new Svg.Box(x + (span(branch) - width) / 2, tierTops.get(tier), width, boxHeight(branch));
    svg.box(box, Palette.SWITCH, branch.inferred, "");
    svg.centred(box.centre(), box.y() + 14, branch.label, Svg.Font.FAINT);
    double pitch = (width - 3) / columns;
    for (int i = 0; i < Math.min(MAX_NICS_IN_A_BOX, branch.nics.size()); i++) {
      Nic nic = branch.nics.get(i);
      int row = i / columns;
      int hidden = i == MAX_NICS_IN_A_BOX - 1 ? branch.nics.size() - MAX_NICS_IN_A_BOX : 0;
      Svg.Box chip =
          new Svg.Box(
              box.x() + 3 + i % columns * pitch,
              box.y() + LABEL_HEIGHT + row * NIC_HEIGHT,
              pitch - 3,
              NIC_HEIGHT - 2);
      svg.tile(
          chip,
          colours.of(nic),
          (nic.label() + " " + Labels.text(nic.pci()) + (nic.down() ? " down" : "")).strip());
      svg.centred(
          chip.centre(),
          chip.y() + 11.5,
          hidden > 0
              ? "and " + (hidden + 1) + " more"
              : Svg.Font.PLAIN.fit(nic.label(), chip.width()),
          Svg.Font.PLAIN);
    }
    drawBelow(branch, box, tier + 1);
    return box;
  }

  private Svg.Box drawGpu(Gpu gpu, double x) {
    Svg.Box box =
        new Svg.Box(x + GAP / 2, tierTops.get(tierTops.size() - 1), SLOT - GAP, GPU_HEIGHT);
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
    svg.centred(box.centre(), baseline, gpu.id().toString(), Svg.Font.NAME);
    for (String detail : details) {
      baseline += 12.5;
      svg.centred(box.centre(), baseline, Svg.Font.PLAIN.fit(detail, box.width()), Svg.Font.PLAIN);
    }
    return box;
  }

  private void drawFootnotes() {
    List<String> notes = new ArrayList<>();
    if (roots.stream().anyMatch(root -> !root.cpus().isEmpty())) {
      notes.add(topology.cpus().cores().isEmpty() ? "A square is a CPU." : "A square is a core.");
    }
    if (roots.stream().flatMap(root -> root.tree().all()).anyMatch(branch -> branch.inferred)) {
      notes.add("Dashed boxes are inferred, not read.");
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
    svg.text(GAP, svg.bottom() + 18, String.join(" ", notes), Svg.Font.FAINT);
  }
}
