package io.topoplan.host.internal.procfs;

import static java.util.Collections.frequency;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Splitter;
import com.google.common.primitives.Longs;
import com.google.common.util.concurrent.Uninterruptibles;
import io.topoplan.json.internal.ObservedThreads;
import io.topoplan.model.CpuSet;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Watches threads for a moment, to tell those that work from those that sleep. */
final class ThreadSample {
  /** A thread is busy if it runs, or waits for a CPU, for this share of the time. */
  private static final double BUSY_SHARE = 0.1;

  private static final long NANOS_PER_TICK = 10_000_000;
  private static final int USER_TICKS_AFTER_NAME = 11;

  private record Kind(String name, CpuSet cpus) {}

  private final Procfs proc;
  private final Duration duration;
  private final Map<String, Long> nanos = new HashMap<>();
  private final Map<String, CpuSet> online = new HashMap<>();

  ThreadSample(Procfs proc, Set<Long> pids, Duration duration) {
    this.proc = proc;
    this.duration = duration;
    pids.forEach(pid -> threads(pid).forEach(thread -> nanos.put(thread, demand(thread))));
    if (!pids.isEmpty()) {
      Uninterruptibles.sleepUninterruptibly(duration);
    }
    nanos.replaceAll((thread, before) -> demand(thread) - before);
  }

  private List<String> threads(long pid) {
    return proc.numbers(pid + "/task").stream().map(thread -> pid + "/task/" + thread).toList();
  }

  /**
   * Returns the nanoseconds of CPU time that a thread has wanted. A starved thread hardly runs, so
   * its time in the run queue counts too, where the kernel records that.
   */
  private long demand(String thread) {
    long scheduled = sum(proc.text(thread + "/schedstat").orElse(""), 0);
    String stat = proc.text(thread + "/stat").orElse("");
    return scheduled > 0
        ? scheduled
        : NANOS_PER_TICK * sum(stat.substring(stat.lastIndexOf(')') + 1), USER_TICKS_AFTER_NAME);
  }

  /** Adds two neighbouring fields: time running and waiting, or user and system time. */
  private static long sum(String fields, int first) {
    return Splitter.on(' ')
        .splitToStream(fields.strip())
        .skip(first)
        .limit(2)
        .mapToLong(field -> requireNonNullElse(Longs.tryParse(field), 0L))
        .sum();
  }

  /** Returns a process's threads, grouped by name and CPUs; none if it has ended. */
  List<ObservedThreads> of(long pid) {
    Map<Kind, List<Boolean>> busyByKind = new LinkedHashMap<>();
    for (String thread : threads(pid)) {
      String status = proc.text(thread + "/status").orElse("");
      CpuSet cpus =
          online.computeIfAbsent(
              Procfs.field(status, "Cpus_allowed_list").orElse(""), proc::onlineOf);
      if (!cpus.isEmpty() && !Procfs.field(status, "State").orElse("").startsWith("Z")) {
        Kind kind = new Kind(Procfs.field(status, "Name").orElse(""), cpus);
        double share = nanos.getOrDefault(thread, 0L) / (double) duration.toNanos();
        busyByKind.computeIfAbsent(kind, unused -> new ArrayList<>()).add(share >= BUSY_SHARE);
      }
    }
    List<ObservedThreads> groups = new ArrayList<>();
    busyByKind.forEach(
        (kind, busy) ->
            groups.add(
                new ObservedThreads(kind.name(), kind.cpus(), busy.size(), frequency(busy, true))));
    return groups;
  }
}
