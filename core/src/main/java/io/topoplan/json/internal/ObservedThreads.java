package io.topoplan.json.internal;

import io.topoplan.model.CpuSet;
import java.util.stream.Stream;

/** Threads with the same name and CPUs, of which {@code busy} were running or runnable. */
public record ObservedThreads(String name, CpuSet cpus, int count, int busy) {
  public static CpuSet cpusOf(Stream<ObservedThreads> threads) {
    return CpuSet.unionOf(threads.map(ObservedThreads::cpus).toList());
  }
}
