package io.topoplan.audit.internal.source.processes;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.input.UsageException;
import io.topoplan.json.internal.Observations;
import io.topoplan.json.internal.Observations.Use;
import io.topoplan.json.internal.ObservedProcess;
import io.topoplan.launch.internal.env.GrantedGpus;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.launch.internal.env.JobVariables;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Finds a process's GPUs: from the driver's list, else from its device files and environment. */
record ProcessGpus(Topology node, Observations observations, ObservedProcess process) {
  /** A context with less than this share of the process's largest context counts as idle. */
  private static final double MIN_SHARE = 0.5;

  /** A process's GPUs, which are {@code inferred} if the driver did not confirm them. */
  record Result(List<GpuId> gpus, boolean inferred) {}

  Result find() {
    List<GpuId> listed = listed();
    List<GpuId> open =
        node.gpus().stream()
            .filter(gpu -> gpu.deviceFile().filter(process.devices()::contains).isPresent())
            .map(Gpu::id)
            .toList();
    List<GpuId> known = listed.isEmpty() ? open : listed;
    if (known.size() == 1) {
      return new Result(known, false);
    }
    // CUDA opens every GPU that it can see, and a rank can leave a context on another's.
    List<GpuId> own = byEnvironment(open);
    boolean isRank = JobVariables.localRank(process.environment()).isPresent();
    boolean trustsEnvironment =
        listed.isEmpty() || (isRank && listed.containsAll(own) && isShared(listed, own));
    return new Result(trustsEnvironment && !own.isEmpty() ? own : known, listed.isEmpty());
  }

  private Stream<Use> uses() {
    return observations.usesByOwnPids().orElse(List.of()).stream();
  }

  /** Returns the GPUs on which the driver lists the process, without idle contexts. */
  private List<GpuId> listed() {
    List<Use> own = uses().filter(use -> use.pid() == process.pid()).toList();
    double least = MIN_SHARE * own.stream().mapToDouble(Use::bytes).max().orElse(0);
    return Hardware.gpusAt(
        node, own.stream().filter(use -> (double) use.bytes() >= least).map(Use::gpu).toList());
  }

  /** Returns whether each listed GPU, other than its own, is also used by another process. */
  private boolean isShared(List<GpuId> listed, List<GpuId> own) {
    List<GpuId> usedByOthers =
        Hardware.gpusAt(
            node, uses().filter(use -> use.pid() != process.pid()).map(Use::gpu).toList());
    return listed.stream().allMatch(gpu -> own.contains(gpu) || usedByOthers.contains(gpu));
  }

  /** Returns the GPUs that its variables select, by explicit device or else by local rank. */
  private List<GpuId> byEnvironment(List<GpuId> open) {
    Map<String, String> environment = process.environment();
    List<GpuId> visible;
    try {
      visible = GrantedGpus.of(new JobEnvironment(environment), node).gpus();
    } catch (UsageException unknown) {
      return List.of();
    }
    List<GpuId> choices = open.isEmpty() || open.containsAll(visible) ? visible : open;
    if (environment.containsKey(JobEnvironment.DEVICE)) {
      return Splitter.on(',')
          .splitToStream(environment.get(JobEnvironment.DEVICE))
          .map(Ints::tryParse)
          .filter(place -> place != null && place >= 0 && place < choices.size())
          .map(choices::get)
          .toList();
    }
    boolean saysNothing = open.isEmpty() && !JobVariables.namesGpus(environment);
    return JobVariables.localRank(environment)
        .filter(local -> !choices.isEmpty())
        .map(local -> List.of(choices.get(local % choices.size())))
        .orElse(saysNothing ? List.of() : choices);
  }
}
