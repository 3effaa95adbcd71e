package io.topoplan.render.text;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Multimap;
import io.topoplan.audit.AuditReport;
import io.topoplan.audit.Finding;
import io.topoplan.audit.Level;
import io.topoplan.internal.Spelling;
import java.util.List;

/** The text of {@code topoplan audit}. */
public final class AuditSummary {
  private AuditSummary() {}

  static long count(AuditReport report, Level level) {
    return report.findings().stream().filter(finding -> finding.level() == level).count();
  }

  public static String write(AuditReport report, Page page) {
    page.title(Headlines.of(report));
    String lastFix = "";
    for (Finding finding : report.findings()) {
      String heading =
          Spelling.of(finding.level())
              + (finding.likely() ? " (likely): " : ": ")
              + finding.rule()
              + (finding.subject().isEmpty() ? "" : ", " + finding.subject());
      page.title(heading);
      page.paragraph(finding.text());
      page.verbatim("Evidence", finding.evidence());
      page.verbatim(
          "Fix",
          finding.fix().equals(lastFix) ? List.of("# As above.") : finding.fix().lines().toList());
      lastFix = finding.fix();
    }
    page.section("Seen", report.seen());
    page.section("Passed", listed(report.passed()));
    Multimap<String, String> rulesByNeed = LinkedHashMultimap.create();
    report.notChecked().forEach((rule, missing) -> rulesByNeed.put(missing, rule));
    page.section(
        "Not checked",
        rulesByNeed.asMap().entrySet().stream()
            .map(need -> String.join(", ", need.getValue()) + ": needs " + need.getKey())
            .toList());
    page.section("Silenced", listed(report.silenced()));
    return page.toString();
  }

  private static List<String> listed(List<String> rules) {
    return rules.isEmpty() ? List.of() : List.of(String.join(", ", rules));
  }
}
