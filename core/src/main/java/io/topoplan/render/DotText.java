package io.topoplan.render;

import io.topoplan.internal.SafeText;
import io.topoplan.model.GpuId;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.NumaNode;
import io.topoplan.model.Topology;
import io.topoplan.model.Vertex;
import io.topoplan.render.svg.Palette;
import io.topoplan.render.text.Labels;

/** The graph in Graphviz's language: one edge for each link, as wide as it is fast. */
public final class DotText {
  private static final String HEADER =
      """
      graph topology {
        rankdir=BT;
        node [shape=box, style="rounded,filled", fontname=sans, fontsize=11, fillcolor="#f5f7fa"];
        edge [fontname=sans, fontsize=9, color="%s"];
      """
          .formatted(Palette.LINE);

  private DotText() {}

  public static String write(Topology topology) {
    StringBuilder dot = new StringBuilder(HEADER);
    topology.gpus().forEach(gpu -> vertex(dot, gpu.id(), Labels.text(gpu.pci()), Palette.GPU));
    topology.nics().forEach(nic -> vertex(dot, nic.id(), Labels.text(nic.name()), Palette.NIC));
    for (NumaNode node : topology.numaNodes()) {
      vertex(dot, node.id(), Labels.text(node.cpus().map(Labels::brief)), Palette.NUMA);
    }
    for (Vertex vertex : topology.graph().vertexSet()) {
      if (Junction.isInferred(vertex)) {
        String label = quote(vertex + "\ninferred");
        dot.append("  " + quote(vertex) + " [label=" + label + ", style=\"rounded,dashed\"];\n");
      }
    }
    for (Link link : topology.graph().edgeSet()) {
      boolean fabric = link.kind().isFabric();
      String tooltip =
          quote(link.kind() + ", " + Labels.decimal(link.gigabytesPerSecond()) + " GB/s");
      dot.append("  " + quote(link.a()) + " -- " + quote(link.b()) + " [tooltip=" + tooltip);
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
    dot.append("  %s [label=%s, fillcolor=%s];\n".formatted(quote(vertex), label, quote(fill)));
  }

  private static String quote(Object value) {
    String text = value.toString();
    return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n") + '"';
  }
}
