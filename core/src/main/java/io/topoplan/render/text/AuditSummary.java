package io.topoplan.render.text;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Multimap;
import io.topoplan.audit.AuditReport;
import io.topoplan.audit.Finding;
import io.topoplan.audit.Level;
import io.topoplan.internal.Spelling;
import java.util.ArrayList;
import java.util.List;

/** The text of {@code topoplan audit}. */
public final class AuditSummary {
  private static final int MAX_QUOTES = 3;
  private static final int MAX_SEEN = 6;

  private AuditSummary() {}

  static long count(AuditReport report, Level level) {
    return report.findings().stream().filter(finding -> finding.level() == level).count();
  }

  /**
   * Writes the verdict, the findings and what to add next. {@code whole} adds every rule and quote.
   */
  public static String write(AuditReport report, Page page, boolean whole) {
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
      page.verbatim("Evidence", evidence(finding, whole));
      page.verbatim(
          "Fix",
          finding.fix().equals(lastFix) ? List.of("# As above.") : finding.fix().lines().toList());
      lastFix = finding.fix();
    }
    page.section("Seen", whole ? report.seen() : brief(report.seen()));
    page.section("To check more", report.nextInputs());
    if (!whole) {
      return page.toString();
    }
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

  private static List<String> evidence(Finding finding, boolean whole) {
    List<String> all = finding.evidence();
    List<String> shown =
        new ArrayList<>(whole || all.size() <= MAX_QUOTES + 1 ? all : all.subList(0, MAX_QUOTES));
    int more = all.size() - shown.size() + finding.evidenceLeftOut();
    if (more > 0) {
      shown.add("and " + more + " more");
    }
    return shown;
  }

  /** Leaves out the later sentences, but none on what was skipped. */
  private static List<String> brief(List<String> seen) {
    List<String> shown = new ArrayList<>();
    seen.stream()
        .filter(line -> shown.size() < MAX_SEEN || line.startsWith("Skipped "))
        .forEachOrdered(shown::add);
    if (shown.size() < seen.size()) {
      shown.add("--all shows " + (seen.size() - shown.size()) + " more, and every rule.");
    }
    return shown;
  }

  private static List<String> listed(List<String> rules) {
    return rules.isEmpty() ? List.of() : List.of(String.join(", ", rules));
  }
}
