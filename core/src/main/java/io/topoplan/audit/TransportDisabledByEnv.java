package io.topoplan.audit;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.stream.Stream;

/** A variable turns off one of NCCL's fast transports. */
final class TransportDisabledByEnv {
  private TransportDisabledByEnv() {}

  static Stream<Evidence.Setting> disabling(Evidence evidence) {
    return Stream.concat(
        Stream.of("NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE", "NCCL_IB_DISABLE")
            .flatMap(evidence::settings)
            .filter(setting -> setting.value().equals("1")),
        evidence
            .settings("NCCL_P2P_LEVEL")
            .filter(setting -> setting.value().matches("(?i)LOC|0")));
  }

  static void check(Evidence evidence, Verdict verdict) {
    verdict.checks(evidence.showsEnvironment());
    List<Evidence.Setting> settings = disabling(evidence).toList();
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
              Phrases.fix(
                  "Try without. If the job then hangs, the variable was hiding a fault such as"
                      + " acs-redirect.",
                  "unset " + names))
          .quoting(settings.stream().map(Evidence.Setting::quote).toArray(String[]::new));
    }
  }
}
