package io.topoplan.audit.internal.rules.config;

import com.google.common.base.Splitter;
import io.topoplan.audit.internal.facts.ConfigValues;
import io.topoplan.audit.internal.facts.SlurmSite;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.internal.SlurmFeature;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Finds the keys of slurm.conf and cgroup.conf that another release of Slurm had, and that stop
 * this one.
 */
final class RetiredKeys {
  /** These stop every release from 22.05 on. */
  private static final Pattern SETTINGS =
      Pattern.compile(
          "fastschedule|accountingstorageloc|accountingstorejobcomment|sallocdefaultcommand|cachegroups|checkpointtype|chosloc|defaultstorage\\w+|jobcheckpointdir|layouts|memlimitenforce|msgaggregationparams|schedulerport|schedulerrootfilter");

  private static final List<String> OF_CGROUP =
      Splitter.on(' ')
          .splitToList(
              "AllowedDevicesFile AllowedRAMSpace AllowedSwapSpace CgroupAutomount CgroupJobIdPaths"
                  + " CgroupMountpoint CgroupPlugin CgroupSlice ConstrainCores ConstrainDevices"
                  + " ConstrainRAMSpace ConstrainSwapSpace EnableControllers EnableExtraControllers"
                  + " IgnoreSystemd IgnoreSystemdOnFailure MaxRAMPercent MaxSwapPercent"
                  + " MemoryLimitEnforcement MemoryLimitThreshold MemorySwappiness MinRAMSpace"
                  + " RootOwnedCgroups SignalChildrenProcesses SystemdTimeout");

  private static final List<String> OF_KERNEL_MEMORY =
      List.of("AllowedKmemSpace", "ConstrainKmemSpace", "MaxKmemPercent", "MinKmemSpace");
  private static final List<String> OF_OLD_CGROUP =
      List.of("CgroupReleaseAgentDir", "TaskAffinity");

  private RetiredKeys() {}

  static void find(SlurmSite site, Verdict verdict) {
    // Without a release, the files may be those of a cluster that still runs an old one.
    boolean isKnown = SlurmFeature.SUPPORTED.isIn(site.version());
    for (ConfigLine line : site.lines()) {
      // FastSchedule=1 was the default, and is only logged.
      if (SETTINGS.matcher(line.keys().get(0)).matches()
          && !line.get("FastSchedule").equals(Optional.of("1"))) {
        verdict.doubts(site.version().isEmpty());
        if (isKnown) {
          verdict
              .fire(
                  "This Slurm no longer has the setting, and will not start.",
                  Fix.of("In slurm.conf, delete the line."))
              .quoting(ConfigValues.quote(line));
        }
      }
    }
    List<String> known = new ArrayList<>(OF_CGROUP);
    known.addAll(
        SlurmFeature.NO_KERNEL_MEMORY_KEYS.isIn(site.version()) ? List.of() : OF_KERNEL_MEMORY);
    known.addAll(isKnown ? List.of() : OF_OLD_CGROUP);
    if (!SlurmFeature.UNTRIED.isIn(site.version())) {
      site.cgroupConf()
          .ifPresent(
              file ->
                  file.lines()
                      .forEach(
                          line -> UnknownKeys.find(line, known, "cgroup.conf", "Slurm", verdict)));
    }
  }
}
