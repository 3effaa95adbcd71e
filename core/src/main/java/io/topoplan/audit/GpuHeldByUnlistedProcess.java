package io.topoplan.audit;

import static java.util.stream.Collectors.toSet;

import io.topoplan.audit.internal.Snapshot;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/** A process holds a GPU that nvidia-smi shows it no part of, as what is left of a job can. */
final class GpuHeldByUnlistedProcess {
  private GpuHeldByUnlistedProcess() {}

  static void check(Evidence evidence, Verdict verdict) {
    Snapshot snapshot = evidence.inputs.snapshot;
    if (snapshot == null || !verdict.checks(snapshot.usesByOwnPids().isPresent())) {
      return;
    }
    Set<Long> listed =
        snapshot.usesByOwnPids().orElseThrow().stream().map(Snapshot.Use::pid).collect(toSet());
    // A job's launcher and workers have the files open too, and so do its other helpers.
    List<Snapshot.Task> users =
        listed.stream().map(snapshot.processes()::get).filter(Objects::nonNull).toList();
    Set<Long> launchers =
        users.stream()
            .flatMap(user -> snapshot.ancestors(user).stream())
            .map(Snapshot.Task::pid)
            .collect(toSet());
    Set<String> jobs =
        users.stream().map(Snapshot.Task::job).filter(job -> !job.isEmpty()).collect(toSet());
    for (Snapshot.Task process : snapshot.processes().values()) {
      List<String> held =
          process.devices().stream().filter(file -> file.startsWith("/dev/nvidia")).toList();
      boolean related =
          listed.contains(process.pid())
              || launchers.contains(process.pid())
              || jobs.contains(process.job())
              || snapshot.ancestors(process).stream()
                  .anyMatch(above -> listed.contains(above.pid()));
      if (!held.isEmpty() && !related && !Daemons.includes(process)) {
        verdict
            .fire(
                "A process has a GPU open but is not in the driver's list. It may be starting, or"
                    + " left over from a job, and then it can keep memory and block a reset.",
                Phrases.fix(
                    "See whose it is, and end it if its job is over:",
                    "fuser -v /dev/nvidia[0-9]*"))
            .of(new Subject("pid", String.valueOf(process.pid())))
            .likelyIf(true)
            .quoting(
                "pid "
                    + process.pid()
                    + " ("
                    + process.name()
                    + ") holds "
                    + String.join(", ", held));
      }
    }
  }
}
