package io.topoplan.render.text;

import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.Mapping;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Prediction;
import io.topoplan.plan.Rank;
import java.util.List;

/** The text of {@code topoplan plan}. */
public final class PlanSummary {
  private PlanSummary() {}

  public static String write(Plan plan, Page page) {
    page.title(Headlines.of(plan));
    BandwidthText.lead(plan).ifPresent(page::paragraph);
    plan.mapping()
        .ifPresent(
            mapping ->
                page.table(
                    List.of(
                        "Traffic", "On GPU links", "In the node", "Under one switch", "Mean cost"),
                    List.of(
                        row("This plan", mapping.planned()),
                        row("Block order", mapping.blockOrder()))));
    page.table(
        List.of("Rank", "Node", "GPU", "CPUs", "NUMA", "NIC"),
        plan.ranks().stream().map(PlanSummary::row).toList());
    page.section("Why", plan.reasons());
    page.section("Compromises", Labels.compromises(plan));
    page.section(
        "To narrow the range",
        BandwidthText.narrowing(plan.prediction().map(Prediction::assumptions).orElse(List.of())));
    Labels.assumptions(plan.assumptions()).forEach(page::section);
    return page.toString();
  }

  private static List<String> row(String order, Mapping.Locality locality) {
    return List.of(
        order,
        Labels.percent(locality.onFabric()),
        Labels.percent(locality.inNode()),
        Labels.percent(locality.underOneSwitch()),
        Labels.decimal(locality.meanCost()));
  }

  static List<String> row(Rank rank) {
    return List.of(
        String.valueOf(rank.rank()),
        Labels.text(rank.node()),
        rank.migInstance()
            .map(own -> own.gpu().index() + " (MIG " + own.index() + ")")
            .orElse(DeviceNumbers.list(rank.gpus())),
        rank.cpus().map(CpuSet::toString).orElse("unbound"),
        DeviceNumbers.list(rank.numaNodes()),
        String.join(",", rank.nics()));
  }
}
