package io.topoplan.audit.internal.rules.job;

import static java.util.stream.Collectors.joining;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Setting;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import java.util.List;
import java.util.stream.Stream;

/** A variable turns off one of NCCL's fast transports. */
public final class TransportDisabledByEnv {
  private TransportDisabledByEnv() {}

  public static void check(Evidence evidence, Verdict verdict) {
    verdict.checks(evidence.showsEnvironment());
    List<Setting> settings = evidence.disabledTransports().toList();
    if (!settings.isEmpty()) {
      // Many releases log NCCL_P2P_DISABLE=1 as the level LOC.
      String names =
          settings.stream()
              .flatMap(
                  setting ->
                      setting.name().contains("P2P")
                          ? Stream.of("NCCL_P2P_DISABLE", "NCCL_P2P_LEVEL")
                          : Stream.of(setting.name()))
              .distinct()
              .collect(joining(" "));
      verdict
          .fire(
              "The environment turns off a fast transport.",
              Fix.of(
                  "Try without. If the job then hangs, the variable was hiding a fault such as"
                      + " acs-redirect.",
                  "unset " + names))
          .quoting(settings.stream().map(Setting::quote).toList());
    }
  }
}
