package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.internal.facts.Binding;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Topology;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The parts of the rules on CPUs that go by what a launcher reported. */
final class BindingRules {
  private BindingRules() {}

  static void starved(Evidence evidence, Verdict verdict) {
    Function<Optional<String>, Optional<Topology>> nodes =
        evidence.hardware().among(evidence.log().bindings().stream().map(Binding::host).toList());
    for (Binding binding : evidence.log().bindings()) {
      CpuSet cpus = binding.cpus();
      List<CpuSet> cores =
          nodes
              .apply(Optional.of(binding.host()))
              .map(node -> node.cpus().cores())
              .orElse(List.of());
      boolean certain =
          cpus.size() == 1
              || (!binding.countsCores()
                  && cores.stream().anyMatch(core -> core.containsAll(cpus)));
      verdict.checks(true);
      if (certain || (!binding.countsCores() && cores.isEmpty() && cpus.size() == 2)) {
        verdict
            .fire(
                "The launcher bound each of these ranks to one core, on which all its threads take"
                    + " turns.",
                Rebinding.unpinned(Optional.of(binding.launcher())))
            .of(Subject.rank(binding.rank()))
            .likelyIf(!certain)
            .quoting(binding.line());
      }
    }
  }

  static void overlap(Evidence evidence, Verdict verdict) {
    // A later line for a rank is from a later step, which need not run beside the earlier one.
    Map<List<Object>, Binding> latest = new LinkedHashMap<>();
    evidence
        .log()
        .bindings()
        .forEach(each -> latest.put(List.of(each.host(), each.line().source(), each.rank()), each));
    for (List<Binding> onHost :
        Groups.by(latest.values().stream(), each -> List.of(each.host(), each.line().source()))) {
      verdict.checks(onHost.size() > 1);
      for (List<Binding> sharing : Groups.by(onHost.stream(), Binding::cpus)) {
        Binding first = sharing.get(0);
        if (sharing.size() > 1
            && first.cpus().size() < (first.countsCores() ? 1 : 2) * sharing.size()) {
          String fix = Rebinding.unpinned(Optional.of(first.launcher()));
          sharing.forEach(
              each ->
                  verdict
                      .fire(CpuSharingRules.SHARED, fix)
                      .of(Subject.rank(each.rank()))
                      .quoting(each.line()));
        }
      }
    }
  }

  /** Returns the Linux CPUs that srun gave each process, by its host and pid. */
  static Map<List<String>, Binding> byProcess(Evidence evidence) {
    Map<List<String>, Binding> bindings = new HashMap<>();
    evidence.log().bindings().stream()
        .filter(each -> !each.countsCores())
        .forEach(each -> bindings.put(List.of(each.host(), each.pid()), each));
    return bindings;
  }
}
