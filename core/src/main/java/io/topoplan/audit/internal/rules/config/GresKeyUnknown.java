package io.topoplan.audit.internal.rules.config;

import com.google.common.base.Ascii;
import io.topoplan.audit.internal.evidence.ConfigValues;
import io.topoplan.audit.internal.evidence.Evidence;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.internal.SafeText;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.ConfigLine;
import java.util.List;

/** gres.conf has a key that slurmd does not know, and that the other rules would pass over. */
public final class GresKeyUnknown {
  private static final List<String> KEYS =
      List.of(
          "AutoDetect",
          "Cores",
          "Count",
          "CPUs",
          "File",
          "Files",
          "Flags",
          "Link",
          "Links",
          "MultipleFiles",
          "Name",
          "NodeName",
          "Type");

  private GresKeyUnknown() {}

  public static void check(Evidence evidence, Verdict verdict) {
    ConfigFile gres = evidence.inputs.gresConf;
    if (gres == null) {
      return;
    }
    verdict.checks(!gres.lines().isEmpty());
    for (ConfigLine line : gres.lines()) {
      line.keys().stream()
          .filter(key -> KEYS.stream().noneMatch(known -> Ascii.equalsIgnoreCase(known, key)))
          .findFirst()
          .ifPresent(
              key ->
                  verdict
                      .fire(
                          "gres.conf has no key "
                              + SafeText.quote(key)
                              + ", so slurmd will not start.",
                          Fix.of("Correct it to one of " + String.join(", ", KEYS) + "."))
                      .quoting(ConfigValues.quote(line)));
    }
  }
}
