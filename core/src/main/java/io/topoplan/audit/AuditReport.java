package io.topoplan.audit;

import com.google.auto.value.AutoValue;
import com.google.common.collect.ImmutableMap;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.report.AuditCodec;
import io.topoplan.audit.internal.report.EvidenceSummary;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.plan.Rank;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What an audit found. Each rule that ran has findings, passed, or could not be checked. */
@AutoValue
public abstract class AuditReport {
  AuditReport() {}

  static AuditReport of(
      List<Finding> findings,
      List<String> passed,
      Map<String, String> notChecked,
      List<String> nextInputs,
      List<String> silenced,
      Evidence evidence) {
    return new AutoValue_AuditReport(
        List.copyOf(findings),
        List.copyOf(passed),
        ImmutableMap.copyOf(notChecked),
        nextInputs,
        silenced,
        EvidenceSummary.skipped(evidence, Subject.Kind.JOB),
        EvidenceSummary.skipped(evidence, Subject.Kind.HOST),
        EvidenceSummary.of(evidence),
        evidence.hardware().node(),
        evidence.networks().fabric().map(layout -> layout.network),
        EvidenceSummary.ranksOnNode(evidence));
  }

  /** Returns the findings, the most serious first. */
  public abstract List<Finding> findings();

  /** Returns the ids of the rules that had evidence and found nothing in it. */
  public abstract List<String> passed();

  /** Returns the ids of the rules that had no evidence, each with what it lacks. */
  public abstract Map<String, String> notChecked();

  /** Describes the one or two further inputs that would check the most rules. */
  public abstract List<String> nextInputs();

  /** Returns the ids of the rules that were silenced. */
  public abstract List<String> silenced();

  /** Returns the ids of the jobs that the evidence has, but whose placement could not be judged. */
  public abstract List<String> skippedJobs();

  /** Returns the hosts that the evidence names, but whose hardware was not given. */
  public abstract List<String> skippedHosts();

  /** Returns sentences on what the evidence shows, and how much of the job it covers. */
  public abstract List<String> seen();

  /** Returns the node, if one was given. */
  public abstract Optional<Topology> node();

  /** Returns the fabric, if one was given, with its ports joined to the hosts that were. */
  public abstract Optional<Network> fabric();

  /** Returns the ranks that were seen on that node, with the GPUs and CPUs that they had. */
  public abstract List<Rank> ranks();

  /** Returns whether no rule had evidence, so that having no findings says nothing. */
  public final boolean checkedNothing() {
    return findings().isEmpty() && passed().isEmpty();
  }

  /** Returns whether some finding is as bad as this level, or worse. */
  public final boolean has(Level level) {
    return findings().stream().anyMatch(finding -> finding.level().compareTo(level) <= 0);
  }

  /** Returns the report in the schema {@code topoplan/audit/1}. */
  public final String toJson() {
    return AuditCodec.write(this);
  }
}
