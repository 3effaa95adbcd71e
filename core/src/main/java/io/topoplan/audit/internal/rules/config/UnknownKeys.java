package io.topoplan.audit.internal.rules.config;

import com.google.common.base.Ascii;
import com.google.common.base.Strings;
import io.topoplan.audit.internal.facts.ConfigValues;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.internal.SafeText;
import io.topoplan.slurm.ConfigLine;
import java.util.Collection;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reports a key that a file of Slurm's does not have, with the one that was probably meant. */
final class UnknownKeys {
  private UnknownKeys() {}

  static void find(
      ConfigLine line, Collection<String> known, String file, String daemon, Verdict verdict) {
    for (String key : line.pairs().keySet()) {
      if (known.stream().noneMatch(key::equalsIgnoreCase) && ConfigValues.isWritten(key, line)) {
        Optional<String> meant =
            known.stream()
                .filter(each -> isOneSlipFrom(Ascii.toLowerCase(key), Ascii.toLowerCase(each)))
                .findFirst();
        String corrected =
            ConfigValues.rewritten(
                line,
                Pattern.quote(key),
                meant.map(each -> each + "=" + line.get(key).orElseThrow()).orElse(""));
        verdict
            .fire(
                "%s has no key %s here, so %s will not start."
                    .formatted(file, SafeText.quote(key), daemon),
                corrected.isEmpty()
                    ? Fix.of("In " + file + ", delete the line.")
                    : Fix.of("In " + file + ", replace the line with:", corrected))
            .quoting(ConfigValues.quote(line));
        return;
      }
    }
  }

  /** Returns whether one letter was added, dropped or changed. */
  private static boolean isOneSlipFrom(String typed, String meant) {
    int same =
        Strings.commonPrefix(typed, meant).length() + Strings.commonSuffix(typed, meant).length();
    return Math.abs(typed.length() - meant.length()) <= 1
        && same >= Math.max(typed.length(), meant.length()) - 1;
  }
}
