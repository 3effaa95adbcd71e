package io.topoplan.render.text;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.ImmutableMap;
import io.topoplan.audit.Audit;
import io.topoplan.audit.AuditReport;
import io.topoplan.audit.Level;
import io.topoplan.internal.Spelling;
import java.util.LinkedHashMap;
import java.util.Map;

/** An audit as gauges for node_exporter. No label names a job or host, so they stay few. */
public final class PrometheusText {
  private PrometheusText() {}

  public static String write(AuditReport report) {
    Map<String, Long> levels = new LinkedHashMap<>();
    for (Level level : Level.values()) {
      levels.put(Spelling.of(level), AuditSummary.count(report, level));
    }
    Map<String, Long> findings = new LinkedHashMap<>();
    Map<String, Integer> checked = new LinkedHashMap<>();
    for (String rule : Audit.rules()) {
      long count = report.findings().stream().filter(each -> each.rule().equals(rule)).count();
      boolean notChecked = report.notChecked().containsKey(rule);
      if (count > 0 || notChecked || report.passed().contains(rule)) {
        findings.put(rule, count);
        checked.put(rule, notChecked ? 0 : 1);
      }
    }
    Map<String, Integer> skipped =
        ImmutableMap.of("job", report.skippedJobs().size(), "host", report.skippedHosts().size());
    return gauge("findings", "Findings of each level.", "level", levels)
        + gauge("rule_findings", "Findings of each rule.", "rule", findings)
        + gauge("rule_checked", "1 if the rule had evidence, else 0.", "rule", checked)
        + gauge("skipped", "Jobs and hosts that could not be judged.", "kind", skipped);
  }

  private static String gauge(String name, String help, String label, Map<String, ?> values) {
    String metric = "topoplan_audit_" + name;
    return values.entrySet().stream()
        .map(each -> "%s{%s=\"%s\"} %s\n".formatted(metric, label, each.getKey(), each.getValue()))
        .collect(
            joining("", "# HELP %s %s\n# TYPE %s gauge\n".formatted(metric, help, metric), ""));
  }
}
