package io.topoplan.render.text;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import io.topoplan.audit.Audit;
import io.topoplan.audit.AuditReport;
import io.topoplan.audit.Level;
import io.topoplan.internal.Spelling;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** An audit as gauges for node_exporter. No label names a job or host, so they stay few. */
public final class PrometheusText {
  private PrometheusText() {}

  public static String write(AuditReport report) {
    List<String> rules =
        Audit.rules().stream()
            .filter(
                rule ->
                    report.passed().contains(rule)
                        || report.notChecked().containsKey(rule)
                        || findings(report, rule) > 0)
            .toList();
    StringBuilder text = new StringBuilder();
    gauge(
        text,
        "findings",
        "Findings of each level.",
        "level",
        Stream.of(Level.values())
            .collect(
                Collectors.toMap(
                    Spelling::of,
                    level -> AuditSummary.count(report, level),
                    Long::sum,
                    LinkedHashMap::new)));
    gauge(
        text,
        "rule_findings",
        "Findings of each rule.",
        "rule",
        Maps.toMap(rules, rule -> findings(report, rule)));
    gauge(
        text,
        "rule_checked",
        "1 if the rule had evidence, else 0.",
        "rule",
        Maps.toMap(rules, rule -> report.notChecked().containsKey(rule) ? 0L : 1L));
    gauge(
        text,
        "skipped",
        "Jobs and hosts that could not be judged.",
        "kind",
        ImmutableMap.of(
            "job",
            (long) report.skippedJobs().size(),
            "host",
            (long) report.skippedHosts().size()));
    return text.toString();
  }

  private static long findings(AuditReport report, String rule) {
    return report.findings().stream().filter(finding -> finding.rule().equals(rule)).count();
  }

  private static void gauge(
      StringBuilder text, String name, String help, String label, Map<String, Long> values) {
    String metric = "topoplan_audit_" + name;
    text.append("# HELP " + metric + " " + help + "\n# TYPE " + metric + " gauge\n");
    values.forEach(
        (key, value) -> text.append(metric + "{" + label + "=\"" + key + "\"} " + value + "\n"));
  }
}
