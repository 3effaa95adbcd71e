package io.topoplan.host.internal.procfs;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Splitter;
import com.google.common.primitives.Longs;
import com.google.common.util.concurrent.Uninterruptibles;
import io.topoplan.json.internal.ObservedThreads;
import io.topoplan.model.CpuSet;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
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
   * Returns how much CPU time a thread wanted. A starved thread hardly runs, so its waiting counts
   * too where the kernel keeps it.
   */
  private long demand(String thread) {
    long scheduled = sum(proc.text(thread + "/schedstat").orElse(""), 0);
    String stat = proc.text(thread + "/stat").orElse("");
    return scheduled > 0
        ? scheduled
        : NANOS_PER_TICK * sum(stat.substring(stat.lastIndexOf(')') + 1), USER_TICKS_AFTER_NAME);
  }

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
        busyByKind
            .computeIfAbsent(
                new Kind(Procfs.field(status, "Name").orElse(""), cpus),
                unused -> new ArrayList<>())
            .add(
                (double) nanos.getOrDefault(thread, 0L)
                    >= BUSY_SHARE * (double) duration.toNanos());
      }
    }
    return busyByKind.entrySet().stream()
        .map(
            kind ->
                new ObservedThreads(
                    kind.getKey().name(),
                    kind.getKey().cpus(),
                    kind.getValue().size(),
                    Collections.frequency(kind.getValue(), true)))
        .toList();
  }
}
