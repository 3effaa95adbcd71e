package io.topoplan.audit.internal.rules.node;

import static java.util.stream.Collectors.toSet;

import io.topoplan.audit.internal.facts.Daemons;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.json.internal.Observations;
import io.topoplan.json.internal.ObservedProcess;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** A process holds a GPU that nvidia-smi shows it no part of, as what is left of a job can. */
public final class GpuHeldByUnlistedProcess {
  private GpuHeldByUnlistedProcess() {}

  public static void check(Evidence evidence, Verdict verdict) {
    Observations observations = evidence.observations().orElse(null);
    if (observations == null || !verdict.checks(observations.usesByOwnPids().isPresent())) {
      return;
    }
    Set<Long> listed =
        observations.usesByOwnPids().orElseThrow().stream()
            .map(Observations.Use::pid)
            .collect(toSet());
    // A job's launcher and workers have the files open too, and so do its other helpers.
    List<ObservedProcess> users =
        listed.stream().map(observations.processes()::get).filter(Objects::nonNull).toList();
    Set<Long> launchers =
        users.stream()
            .flatMap(user -> observations.ancestors(user).stream())
            .map(ObservedProcess::pid)
            .collect(toSet());
    Set<String> jobs =
        users.stream().map(ObservedProcess::job).filter(job -> !job.isEmpty()).collect(toSet());
    for (ObservedProcess process : observations.processes().values()) {
      List<String> held =
          process.devices().stream().filter(file -> file.startsWith("/dev/nvidia")).toList();
      boolean related =
          listed.contains(process.pid())
              || launchers.contains(process.pid())
              || jobs.contains(process.job())
              || observations.ancestors(process).stream()
                  .anyMatch(above -> listed.contains(above.pid()));
      if (!held.isEmpty() && !related && !Daemons.includes(process)) {
        String pid = String.valueOf(process.pid());
        verdict
            .fire(
                "A process has a GPU open but is not in the driver's list. It may be starting, or"
                    + " left over from a job, and then it can keep memory and block a reset.",
                Fix.of(
                    "See whose it is, and end it if its job is over:",
                    "fuser -v /dev/nvidia[0-9]*"))
            .of(new Subject(Subject.Kind.PID, pid))
            .likelyIf(true)
            .quoting("pid " + pid + " (" + process.name() + ") holds " + String.join(", ", held));
      }
    }
  }
}
