package io.topoplan.audit;

import com.google.common.collect.Multimap;
import com.google.common.collect.MultimapBuilder;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.internal.Plurals;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Works out, from what each rule came to, where the user should look next. */
final class NextSteps {
  private static final int MAX_INPUTS = 2;
  private static final int MAX_CAUSES = 4;

  private final Map<Rule, Verdict> verdicts;
  private final Evidence evidence;

  NextSteps(Map<Rule, Verdict> verdicts, Evidence evidence) {
    this.verdicts = verdicts;
    this.evidence = evidence;
  }

  private static boolean isOpen(Verdict verdict) {
    return !verdict.isChecked() && verdict.faults().isEmpty();
  }

  /**
   * Returns the one or two inputs that would check the most, first in the scopes that were begun.
   */
  List<String> inputs() {
    Set<Scope> begun = EnumSet.noneOf(Scope.class);
    verdicts.forEach(
        (rule, verdict) -> begun.addAll(isOpen(verdict) ? Set.of() : Set.of(rule.scope)));
    Multimap<Input, Rule> gains = MultimapBuilder.enumKeys(Input.class).arrayListValues().build();
    verdicts.forEach(
        (rule, verdict) -> {
          List<Input> lacking =
              rule.inputs.stream().filter(input -> !input.isIn(evidence)).toList();
          if (isOpen(verdict) && lacking.size() == 1) {
            gains.put(lacking.get(0), rule);
          }
        });
    // A capture is a node too.
    if (gains.containsKey(Input.CAPTURE) && gains.containsKey(Input.NODE)) {
      gains.putAll(Input.CAPTURE, gains.removeAll(Input.NODE));
    }
    // A measurement cannot be judged without its node.
    boolean wantsNode = !evidence.log().testRuns().isEmpty() && !Input.NODE.isIn(evidence);
    return gains.keySet().stream()
        .sorted(
            Comparator.<Input, Boolean>comparing(
                    input -> !(wantsNode && (input == Input.NODE || input == Input.CAPTURE)))
                .thenComparingLong(
                    input ->
                        -gains.get(input).stream()
                            .filter(rule -> begun.contains(rule.scope))
                            .count())
                .thenComparingInt(input -> -gains.get(input).size()))
        .limit(MAX_INPUTS)
        .map(input -> Plurals.count(gains.get(input).size(), "more rule") + " with " + input.words)
        .toList();
  }

  /**
   * Returns a fault's fix. For one with possible causes, it names those that have not been ruled
   * out.
   */
  String fix(Fault fault) {
    if (fault.causes().isEmpty()) {
      return fault.fix;
    }
    List<Rule> causes = fault.causes().stream().map(Rule::withId).toList();
    List<String> found =
        causes.stream()
            .filter(rule -> verdicts.containsKey(rule) && !verdicts.get(rule).faults().isEmpty())
            .map(Rule::id)
            .toList();
    if (!found.isEmpty()) {
      return Fix.of(
          "The likeliest cause is in this report: "
              + String.join(", ", found)
              + ". Mend that, and measure again.");
    }
    List<String> open =
        causes.stream()
            .filter(rule -> !verdicts.containsKey(rule) || isOpen(verdicts.get(rule)))
            .limit(MAX_CAUSES)
            .map(rule -> Fix.of("- " + rule.id() + ", which needs " + rule.needs))
            .toList();
    return open.isEmpty()
        ? Fix.of(
            "The causes that topoplan knows are ruled out. Look for another job on these GPUs or on"
                + " the network, and for GPUs that are throttled:",
            "nvidia-smi -q -d PERFORMANCE")
        : Fix.of("The likeliest causes that the evidence leaves open:")
            + "\n"
            + String.join("\n", open)
            + "\n"
            + Fix.of(
                "For most of those, run the test with this, and audit its output beside a capture"
                    + " of the node:",
                "export NCCL_DEBUG=INFO");
  }
}
