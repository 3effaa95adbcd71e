package io.topoplan.json.internal;

import io.topoplan.model.CpuSet;
import java.util.stream.Stream;

/** ObservedThreads of one name with the same CPUs, of which {@code busy} ran or waited to. */
public record ObservedThreads(String name, CpuSet cpus, int count, int busy) {
  public static CpuSet cpusOf(Stream<ObservedThreads> threads) {
    return CpuSet.unionOf(threads.map(ObservedThreads::cpus).toList());
  }
}
