package io.topoplan.render.text;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.topoplan.audit.AuditReport;
import io.topoplan.audit.Level;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.Spelling;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.Gpu;
import io.topoplan.model.Topology;
import io.topoplan.plan.Goal;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The one line that sums up a node, a plan or an audit. */
public final class Headlines {
  private Headlines() {}

  public static String of(Topology topology) {
    CpuLayout cpus = topology.cpus();
    List<String> parts = new ArrayList<>();
    Set<Optional<String>> models = topology.gpus().stream().map(Gpu::model).collect(toSet());
    Optional<String> model = models.size() == 1 ? models.iterator().next() : Optional.empty();
    int gpus = topology.gpus().size();
    String count = gpus == 0 ? "no GPUs" : Plurals.count(gpus, "GPU");
    parts.add(model.filter(name -> !name.isEmpty()).map(name -> gpus + " x " + name).orElse(count));
    if (!topology.nics().isEmpty()) {
      parts.add(Plurals.count(topology.nics().size(), "NIC"));
    }
    if (!cpus.packages().isEmpty()) {
      parts.add(Plurals.count(cpus.packages().size(), "package"));
    }
    if (cpus.complete() && !topology.numaNodes().isEmpty()) {
      parts.add(Plurals.count(topology.numaNodes().size(), "NUMA node"));
    }
    if (cpus.coresComplete()) {
      parts.add(Plurals.count(cpus.cores().size(), "core"));
    }
    if (!cpus.online().isEmpty()) {
      parts.add((cpus.complete() ? "" : "at least ") + Plurals.count(cpus.online().size(), "CPU"));
    }
    topology.memoryBytes().ifPresent(bytes -> parts.add(Spelling.gibibytes(bytes)));
    return topology.hostName().map(host -> host + ": ").orElse("") + String.join(", ", parts);
  }

  public static String of(Plan plan) {
    long hosts = plan.ranks().stream().map(Rank::node).distinct().count();
    long gpus =
        plan.ranks().stream()
            .flatMap(rank -> rank.gpus().stream().map(gpu -> List.of(rank.node(), gpu)))
            .distinct()
            .count();
    if (gpus == 0) {
      return Plurals.count(plan.ranks().size(), "rank")
          + " without GPUs, on "
          + Plurals.count(hosts, "host");
    }
    String size = Plurals.count(plan.ranks().size(), "rank") + " on " + Plurals.count(gpus, "GPU");
    String spread = hosts > 1 ? " of " + hosts + " hosts" : "";
    String proof = plan.optimal() ? "proved" : "not proved";
    String goal =
        Spelling.of(plan.goal())
            + " goal"
            + (plan.mapping().isEmpty()
                ? ""
                : plan.goal() == Goal.COLLECTIVE
                    ? " and its traffic"
                    : ", and for its traffic on these GPUs");
    return size + spread + ", " + proof + " optimal for the " + goal;
  }

  public static String of(AuditReport report) {
    String found =
        Stream.of(Level.values())
            .filter(level -> AuditSummary.count(report, level) > 0)
            .map(level -> Plurals.count(AuditSummary.count(report, level), Spelling.of(level)))
            .collect(joining(", "));
    String skipped =
        Stream.of(Map.entry("job", report.skippedJobs()), Map.entry("host", report.skippedHosts()))
            .filter(each -> !each.getValue().isEmpty())
            .map(each -> Plurals.count(each.getValue().size(), each.getKey()))
            .collect(joining(" and "));
    String clean = skipped.isEmpty() ? "No findings" : "No findings in what was checked";
    String outcome =
        report.checkedNothing() ? "Nothing was checked" : found.isEmpty() ? clean : found;
    String passed = Plurals.count(report.passed().size(), "rule") + " passed";
    String summary = outcome + "; " + passed + ", " + report.notChecked().size() + " not checked";
    return skipped.isEmpty() ? summary : summary + "; " + skipped + " skipped";
  }
}
