package io.topoplan.audit.internal.rules.config;

import com.google.common.collect.Lists;
import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.SlurmState;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Regeneration;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.slurm.HostList;
import java.util.EnumSet;
import java.util.List;
import java.util.regex.Pattern;

/** Reads why Slurm has taken a node out of service. Each reason belongs to one rule. */
public final class DrainReasons {
  /**
   * The reasons that slurmctld gives when a node registers with other hardware than is configured.
   */
  enum Cause {
    GRES_COUNT(
        "count (?:reported lower|too low|changed)|type .*(?:not configured|changed)|gres/\\S+"
            + " count",
        "slurmd found other GPUs than the node's line gives. See first that the driver has them"
            + " all, with nvidia-smi -L, and that gres.conf on the node lists them."),
    CORES(
        "core specification|doesn't match socket|invalid GRES c(?:ore|pu)",
        "Cores= in gres.conf is not whole sockets."),
    LAYOUT("Low (?:socket|CPUs)", "The node has fewer CPUs than its line gives."),
    MEMORY(
        "Low RealMemory",
        "The node has less memory than its line gives. See first that no DIMM has failed."),
    OTHER("", "");

    private final Pattern form;
    private final String meaning;

    Cause(String form, String meaning) {
      this.form = Pattern.compile(form, Pattern.CASE_INSENSITIVE);
      this.meaning = meaning;
    }
  }

  private DrainReasons() {}

  private static boolean isOther(SourceLine reason) {
    return EnumSet.complementOf(EnumSet.of(Cause.OTHER)).stream()
        .noneMatch(cause -> cause.form.matcher(reason.text()).find());
  }

  /** Fires for the nodes that are out of service for a cause in the configuration. */
  static void report(Evidence evidence, Cause cause, Verdict verdict) {
    String fix =
        Fix.of(
            cause.meaning + " On the node, write files that fit it, and follow their steps:",
            Regeneration.command(evidence.site()));
    for (SlurmState.Node node : evidence.slurm().nodes()) {
      node.outOfService()
          .filter(reason -> cause.form.matcher(reason.text()).find())
          .ifPresent(
              reason ->
                  verdict
                      .fire(
                          Level.ERROR,
                          "Slurm has taken the node out of service, as it does not fit its"
                              + " configuration.",
                          fix)
                      .of(Subject.host(node.name()))
                      .quoting(reason));
    }
  }

  /** Finds nodes that are drained or down for a reason that no other rule knows. */
  public static void nodeOutOfService(Evidence evidence, Verdict verdict) {
    verdict.checks(!evidence.slurm().nodes().isEmpty());
    List<SlurmState.Node> out =
        evidence.slurm().nodes().stream()
            .filter(node -> node.outOfService().filter(DrainReasons::isOther).isPresent())
            .toList();
    List<String> names = Lists.transform(out, SlurmState.Node::name);
    String hosts =
        names.stream().allMatch(name -> name.matches("[\\w.-]+"))
            ? "'" + HostList.collapse(names) + "'"
            : "NAME";
    for (SlurmState.Node node : out) {
      node.outOfService()
          .ifPresent(
              reason ->
                  verdict
                      .fire(
                          "The node is drained or down, so no job gets its GPUs.",
                          "Once the cause is mended:",
                          "scontrol update NodeName=" + hosts + " State=RESUME")
                      .of(Subject.host(node.name()))
                      .quoting(reason));
    }
  }
}
