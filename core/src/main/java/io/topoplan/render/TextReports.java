package io.topoplan.render;

import io.topoplan.audit.AuditReport;
import io.topoplan.internal.SafeText;
import io.topoplan.model.GpuId;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.network.CablingFault;
import io.topoplan.model.internal.network.NetworkLayout;
import io.topoplan.plan.Plan;
import io.topoplan.render.text.AuditSummary;
import io.topoplan.render.text.BandwidthText;
import io.topoplan.render.text.Headlines;
import io.topoplan.render.text.MatrixText;
import io.topoplan.render.text.NetworkSummary;
import io.topoplan.render.text.Page;
import io.topoplan.render.text.PlanSummary;
import io.topoplan.render.text.PrometheusText;
import io.topoplan.render.text.TextPage;
import io.topoplan.render.text.TopologySummary;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Reports for a terminal or a log. */
public final class TextReports {
  private final boolean colour;

  private TextReports(boolean colour) {
    this.colour = colour;
  }

  /** Returns reports in plain text. */
  public static TextReports plain() {
    return new TextReports(false);
  }

  /** Returns the same reports with ANSI colours. */
  public static TextReports coloured() {
    return new TextReports(true);
  }

  /** Returns a summary: what is linked to what, what is near each GPU, and what is unknown. */
  public String summary(Topology topology) {
    return new TopologySummary(topology, new TextPage(colour)).write();
  }

  /** Returns the summary's first line, which counts the node's GPUs, NICs, cores and memory. */
  public String headline(Topology topology) {
    return SafeText.printable(Headlines.of(topology));
  }

  /** Returns the paths in the form of {@code nvidia-smi topo -m}, which can be read back. */
  public String matrix(Topology topology) {
    return MatrixText.write(topology);
  }

  /** Returns an audit's findings, each with its evidence and fix, and what was seen and checked. */
  public String audit(AuditReport report) {
    return AuditSummary.write(report, new TextPage(colour), false);
  }

  /** Returns an audit's report with all its evidence, and what each rule came to. */
  public String wholeAudit(AuditReport report) {
    return AuditSummary.write(report, new TextPage(colour), true);
  }

  /** Returns an audit in Prometheus's text format, for node_exporter's textfile collector. */
  public String prometheus(AuditReport report) {
    return PrometheusText.write(report);
  }

  /** Returns a table of the ranks, with the plan's reasons, compromises and assumptions. */
  public String plan(Plan plan) {
    return PlanSummary.write(plan, new TextPage(colour));
  }

  /** Says who has each GPU that is taken, and which are the best sets of the others. */
  public String use(Topology node, Map<GpuId, String> holders) {
    Page page = new TextPage(colour);
    page.table(
        List.of("GPU", "Now"),
        node.gpuIds().stream()
            .map(gpu -> List.of(String.valueOf(gpu.index()), holders.getOrDefault(gpu, "free")))
            .toList());
    if (!holders.isEmpty()) {
      BandwidthText.writeBestFreeSets(
          node, node.jobGpus().stream().filter(gpu -> !holders.containsKey(gpu)).toList(), page);
    }
    return page.toString();
  }

  /** Returns a network's groups and faults. */
  public String summary(Network network, Function<Collection<String>, String> hostList) {
    NetworkLayout layout = new NetworkLayout(network);
    return NetworkSummary.write(
        layout, CablingFault.findAll(layout), hostList, new TextPage(colour));
  }
}
