package io.topoplan.audit.internal.rules.config;

import com.google.common.base.Ascii;
import io.topoplan.audit.internal.facts.ConfigValues;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.internal.SafeText;
import io.topoplan.slurm.ConfigLine;
import java.util.List;
import java.util.Optional;

/** gres.conf has a key that slurmd does not know, and that the other rules would pass over. */
public final class GresKeyUnknown {
  private static final List<String> KEYS =
      List.of(
          "AutoDetect Cores Count CPUs File Files Flags Link Links MultipleFiles Name NodeName Type"
              .split(" "));

  private GresKeyUnknown() {}

  public static void check(Evidence evidence, Verdict verdict) {
    List<ConfigLine> lines = evidence.site().gresLines();
    verdict.checks(!lines.isEmpty());
    for (ConfigLine line : lines) {
      Optional<String> unknown =
          line.keys().stream()
              .filter(key -> KEYS.stream().noneMatch(known -> Ascii.equalsIgnoreCase(known, key)))
              .findFirst();
      if (unknown.isPresent()) {
        verdict
            .fire(
                "gres.conf has no key "
                    + SafeText.quote(unknown.get())
                    + ", so slurmd will not start.",
                Fix.of("Correct it to one of " + String.join(", ", KEYS) + "."))
            .quoting(ConfigValues.quote(line));
      }
    }
  }
}
