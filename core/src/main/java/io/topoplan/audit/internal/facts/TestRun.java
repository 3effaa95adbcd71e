package io.topoplan.audit.internal.facts;

import io.topoplan.input.internal.SourceLine;
import java.util.List;
import java.util.Map;

/**
 * One run of nccl-tests' {@code all_reduce_perf}.
 *
 * @param gpusByHost the GPUs of each host, in the order of their ranks
 * @param bytes the size of the message that reached the most bandwidth
 * @param busGigabytesPerSecond that bandwidth
 * @param fillsLinks whether some message was large enough for latency not to explain a low figure
 */
public record TestRun(
    Map<String, List<Device>> gpusByHost,
    long bytes,
    double busGigabytesPerSecond,
    boolean fillsLinks,
    SourceLine line) {
  /** A GPU: its CUDA ordinal, and its PCI bus with, in newer versions, the domain in front. */
  public record Device(int ordinal, String address, String model) {}

  public int ranks() {
    return gpusByHost.values().stream().mapToInt(List::size).sum();
  }

  /** Returns a key that is the same for runs that should reach the same bandwidth. */
  public List<Object> kind() {
    List<Device> first = gpusByHost.values().iterator().next();
    return List.of(
        gpusByHost.size(),
        ranks(),
        first.get(0).model(),
        first.stream().map(Device::ordinal).toList());
  }

  public List<Subject> subjects() {
    return Subject.hosts(List.copyOf(gpusByHost.keySet()));
  }
}
