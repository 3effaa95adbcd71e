package io.topoplan.audit.internal.report;

import io.topoplan.audit.AuditReport;
import io.topoplan.audit.Finding;
import io.topoplan.json.internal.JsonObject;
import java.util.List;

/** Writes a report in the format {@code topoplan/audit/1}. */
public final class AuditCodec {
  private AuditCodec() {}

  public static String write(AuditReport report) {
    return new JsonObject()
        .put("schema", "topoplan/audit/1")
        .put("findings", report.findings(), AuditCodec::finding)
        .put("passed", report.passed())
        .put(
            "notChecked",
            List.copyOf(report.notChecked().entrySet()),
            rule -> new JsonObject().put("rule", rule.getKey()).put("missing", rule.getValue()))
        .put("nextInputs", report.nextInputs())
        .put("silenced", report.silenced())
        .put("skippedJobs", report.skippedJobs())
        .put("skippedHosts", report.skippedHosts())
        .put("seen", report.seen())
        .toDocument();
  }

  private static JsonObject finding(Finding finding) {
    return new JsonObject()
        .put("rule", finding.rule())
        .put("level", finding.level())
        .put("likely", finding.likely())
        .put("subject", finding.subject())
        .put("text", finding.text())
        .put("evidence", finding.evidence())
        .put("evidenceLeftOut", finding.evidenceLeftOut())
        .put("fix", finding.fix());
  }
}
