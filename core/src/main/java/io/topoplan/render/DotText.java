package io.topoplan.render;

import io.topoplan.internal.SafeText;
import io.topoplan.model.GpuId;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import io.topoplan.render.svg.Palette;
import io.topoplan.render.text.Labels;

/** The graph in Graphviz's language: one edge for each link, as wide as it is fast. */
public final class DotText {
  private DotText() {}

  public static String write(Topology topology) {
    StringBuilder dot = new StringBuilder("graph topology {\n  rankdir=BT;\n");
    dot.append(
        "  node [shape=box, style=\"rounded,filled\", fontname=sans, fontsize=11,"
            + " fillcolor=\"#f5f7fa\"];\n");
    dot.append("  edge [fontname=sans, fontsize=9, color=\"" + Palette.LINE + "\"];\n");
    topology.gpus().forEach(gpu -> vertex(dot, gpu.id(), Labels.text(gpu.pci()), Palette.GPU));
    topology.nics().forEach(nic -> vertex(dot, nic.id(), Labels.text(nic.name()), Palette.NIC));
    topology
        .numaNodes()
        .forEach(
            node ->
                vertex(dot, node.id(), Labels.text(node.cpus().map(Labels::brief)), Palette.NUMA));
    topology.graph().vertexSet().stream()
        .filter(Junction::isInferred)
        .forEach(
            vertex ->
                dot.append(
                    "  "
                        + quote(vertex.toString())
                        + " [label="
                        + quote(vertex + "\ninferred")
                        + ", style=\"rounded,dashed\"];\n"));
    for (Link link : topology.graph().edgeSet()) {
      boolean fabric = link.kind().isFabric();
      dot.append("  " + quote(link.a().toString()) + " -- " + quote(link.b().toString()) + " [");
      dot.append(
          "tooltip="
              + quote(link.kind() + ", " + Labels.decimal(link.gigabytesPerSecond()) + " GB/s"));
      if (fabric) {
        dot.append(", label=" + quote(Labels.fabric(link)) + ", color=" + quote(Palette.FABRIC));
        dot.append(", penwidth=" + Labels.decimal(Palette.strokeWidth(link.count())));
      }
      // Links within one tier would otherwise stack its vertices.
      if (link.kind() == Link.Kind.SMP || (fabric && link.b() instanceof GpuId)) {
        dot.append(", constraint=false");
      }
      dot.append("];\n");
    }
    return dot.append("}\n").toString();
  }

  private static void vertex(StringBuilder dot, Vertex vertex, String detail, String fill) {
    String label = quote(vertex + (detail.isEmpty() ? "" : "\n" + SafeText.printable(detail)));
    dot.append(
        "  "
            + quote(vertex.toString())
            + " [label="
            + label
            + ", fillcolor="
            + quote(fill)
            + "];\n");
  }

  private static String quote(String text) {
    return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n") + '"';
  }
}
