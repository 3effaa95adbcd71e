package io.topoplan.audit.internal.source.nccl;

import com.google.common.base.Splitter;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.input.UsageException;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.CpuMasks;
import java.util.Optional;

/**
 * A CPU affinity as logged: a hex mask before NCCL 2.27, and a list from then on. Text such as "12"
 * could be either, so it is decoded only when the whole log has been read.
 *
 * @param version the NCCL version that was last logged before this line
 */
record AffinityLine(
    String cpus, Optional<String> gpuCpus, Optional<String> version, SourceLine line) {
  private static final int FIRST_MINOR_WITH_LISTS = 27;

  LoggedRank.CpuAffinity decode(Optional<String> versionOfLog, boolean listsSeen) {
    Optional<Boolean> isList =
        gpuCpus.isPresent() || isMask() || isList()
            ? Optional.of(gpuCpus.isPresent() || isList())
            : version
                .or(() -> versionOfLog)
                .map(AffinityLine::writesLists)
                .or(() -> listsSeen ? Optional.of(true) : Optional.empty());
    return new LoggedRank.CpuAffinity(
        isList.flatMap(list -> parse(cpus, list)),
        gpuCpus.flatMap(text -> parse(text, true)),
        line);
  }

  private static boolean writesLists(String version) {
    return Integer.parseInt(Splitter.on('.').splitToList(version).get(1)) >= FIRST_MINOR_WITH_LISTS;
  }

  /** Returns whether it can only be a mask: whole bytes, then words of eight digits. */
  private boolean isMask() {
    return cpus.matches(
        "\\p{XDigit}{1,8}(,\\p{XDigit}{8})++|0\\d++|\\d*+[a-f]\\p{XDigit}*+|\\d{6,8}");
  }

  /** Returns whether it can only be a list. */
  boolean isList() {
    return !isMask() && (cpus.contains("-") || cpus.contains(",") || cpus.length() % 2 == 1);
  }

  private static Optional<CpuSet> parse(String text, boolean isList) {
    try {
      return Optional.of(isList ? CpuSet.parse(text) : CpuMasks.parse(text))
          .filter(set -> !set.isEmpty());
    } catch (UsageException garbled) {
      return Optional.empty();
    }
  }
}
