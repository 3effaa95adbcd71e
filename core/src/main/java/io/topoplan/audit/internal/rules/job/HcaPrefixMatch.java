package io.topoplan.audit.internal.rules.job;

import com.google.common.collect.Lists;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.NicFilter;
import io.topoplan.audit.internal.facts.Setting;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.internal.ShellWords;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** {@code NCCL_IB_HCA} names mlx5_1, and so also selects mlx5_10. */
public final class HcaPrefixMatch {
  private HcaPrefixMatch() {}

  public static void check(Evidence evidence, Verdict verdict) {
    Set<String> names = new TreeSet<>();
    evidence.log().hosts().forEach(host -> host.hcas().forEach(hca -> names.add(hca.name())));
    evidence
        .hardware()
        .kinds()
        .forEach(kind -> kind.node().nics().forEach(nic -> nic.name().ifPresent(names::add)));
    List<Setting> settings = evidence.settings("NCCL_IB_HCA").toList();
    verdict.checks(evidence.showsEnvironment() && (settings.isEmpty() || !names.isEmpty()));
    for (Setting setting : settings) {
      NicFilter choice = new NicFilter(setting.value());
      List<String> listed = Lists.transform(choice.entries, NicFilter.Entry::name);
      List<String> strays =
          names.stream()
              .filter(
                  name ->
                      !listed.contains(name)
                          && listed.stream()
                              .anyMatch(entry -> names.contains(entry) && name.startsWith(entry)))
              .toList();
      if (!choice.exact && !strays.isEmpty()) {
        String exact =
            (choice.excludes ? "^=" : "=") + setting.value().substring(choice.excludes ? 1 : 0);
        verdict
            .fire(
                "NCCL_IB_HCA matches by prefix, so it also "
                    + (choice.excludes ? "excludes " : "selects ")
                    + String.join(", ", strays)
                    + ".",
                Fix.of(
                    "A leading = makes the names exact:",
                    "export NCCL_IB_HCA=" + ShellWords.quote(exact)))
            .quoting(setting.quote());
      }
    }
  }
}
