package io.topoplan.audit.internal.evidence;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.MultimapBuilder;
import com.google.common.collect.Sets;
import io.topoplan.audit.internal.read.Scontrol;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostKind;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmCores;
import io.topoplan.slurm.SlurmNumbering;
import io.topoplan.slurm.SlurmThreads;
import io.topoplan.slurm.internal.GpuTypes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Works out what each job owns from scontrol's allocations. */
record SlurmGrants(Evidence evidence) {
  List<Grant> all() throws InputException {
    Inputs inputs = evidence.inputs;
    if (!inputs.job.isEmpty()
        && inputs.scontrol.jobs > 0
        && inputs.scontrol.allocations.stream().noneMatch(each -> each.job().equals(inputs.job))) {
      throw new InputException("job " + inputs.job, "has no allocation in scontrol's output");
    }
    ListMultimap<String, Scontrol.Allocation> byHost =
        MultimapBuilder.linkedHashKeys().arrayListValues().build();
    for (Scontrol.Allocation each : inputs.scontrol.allocations) {
      if (GpuTypes.isMigProfile(each.type())) {
        skip(each, "MIG instances are not judged");
      } else if (!each.gpus().isEmpty()) {
        HostList.expand(each.hosts()).forEach(host -> byHost.put(host, each));
      }
    }
    Function<String, Optional<Topology>> nodes = evidence.hardware.among(byHost.keySet());
    boolean oneType =
        byHost.values().stream().map(Scontrol.Allocation::type).distinct().count() == 1;
    Map<HostKind, Optional<SlurmNumbering>> numberings = new HashMap<>();
    List<Grant> grants = new ArrayList<>();
    for (String host : byHost.keySet()) {
      Optional<ConfiguredNode> configured = evidence.site.of(host);
      Topology node =
          nodes
              .apply(host)
              .filter(
                  given ->
                      !given.gpus().isEmpty()
                          && (evidence.hardware.knows(host)
                              || mayBeLike(
                                  given,
                                  configured,
                                  oneType ? "" : byHost.get(host).get(0).type())))
              .or(() -> configured.flatMap(ConfiguredNode::asSlurmBelieves))
              .orElse(null);
      if (node == null) {
        for (Scontrol.Allocation each : byHost.get(host)) {
          if (skip(each, "the GPUs cannot be judged without their host")) {
            evidence.skipped.hostWithoutSource(host);
          }
        }
        continue;
      }
      List<GpuId> order =
          configured.flatMap(known -> known.gpusInOrder(node)).orElse(node.gpuIds());
      grants.addAll(
          onHost(
              byHost.get(host),
              node,
              order,
              cpusOfThreads(
                  host,
                  numberings.computeIfAbsent(
                      HostKind.of(node), kind -> SlurmdView.numbering(kind.node()))),
              !evidence.hardware.knows(host)));
    }
    return grants;
  }

  /** Counts a job as skipped, and returns true, unless another job was asked for. */
  private boolean skip(Scontrol.Allocation allocation, String reason) {
    boolean wanted = evidence.inputs.includesJob(allocation.job());
    if (wanted) {
      evidence.skipped.job(allocation.job(), reason);
    }
    return wanted;
  }

  /**
   * In a cluster of several kinds, a node stands only for the hosts that are known to be of its
   * kind.
   */
  private static boolean mayBeLike(
      Topology node, Optional<ConfiguredNode> configured, String type) {
    return configured
            .flatMap(known -> known.layout)
            .flatMap(
                declared -> SlurmdView.layoutOf(node).map(real -> real.cores() == declared.cores()))
            .orElse(true)
        && (type.isEmpty()
            || node.gpus().stream()
                .flatMap(gpu -> gpu.model().stream())
                .anyMatch(model -> GpuTypes.detected(model).contains(type)));
  }

  /** Returns no CPUs for threads that the node lacks. */
  private Function<SlurmThreads, CpuSet> cpusOfThreads(
      String host, Optional<SlurmNumbering> hardware) {
    SlurmNumbering numbering = hardware.orElse(null);
    if (numbering == null) {
      return threads -> CpuSet.empty();
    }
    // scontrol counts threads as the node line does, and a site may declare one for each core.
    boolean countsCores =
        evidence
            .site
            .of(host)
            .flatMap(node -> node.layout)
            .or(() -> evidence.inputs.scontrol.layoutOf(host))
            .filter(
                declared ->
                    declared.threadsPerCore() == 1
                        && declared.cores() == numbering.layout().cores())
            .isPresent();
    int count = countsCores ? numbering.layout().cores() : numbering.layout().cpus();
    return threads ->
        threads.indexes().stream().anyMatch(index -> index >= count)
            ? CpuSet.empty()
            : countsCores
                ? numbering.cpus(new SlurmCores(threads.indexes()))
                : numbering.cpus(threads);
  }

  private List<Grant> onHost(
      List<Scontrol.Allocation> all,
      Topology node,
      List<GpuId> order,
      Function<SlurmThreads, CpuSet> cpusOfThreads,
      boolean inferred) {
    List<Scontrol.Allocation> fitting =
        all.stream()
            .filter(each -> each.gpus().stream().allMatch(index -> index < order.size()))
            .toList();
    all.stream()
        .filter(each -> !fitting.contains(each))
        .forEach(each -> skip(each, "Slurm gave out GPUs that the host's source lacks"));
    Set<GpuId> taken =
        fitting.stream()
            .flatMap(each -> each.gpus().stream().mapToObj(order::get))
            .collect(toSet());
    List<Grant> grants = new ArrayList<>();
    for (Scontrol.Allocation each : fitting) {
      List<GpuId> gpus = each.gpus().stream().mapToObj(order::get).distinct().sorted().toList();
      CpuSet cpus = cpusOfThreads.apply(each.threads());
      if (cpus.isEmpty() && !cpusOfThreads.apply(new SlurmThreads(CpuSet.of(0))).isEmpty()) {
        skip(each, "Slurm gave out CPUs that the host's source lacks");
      }
      if (evidence.inputs.includesJob(each.job())) {
        grants.add(
            new Grant(
                List.of(new Subject("job", each.job())),
                node,
                cpus,
                gpus,
                Sets.difference(taken, Set.copyOf(gpus)),
                inferred,
                each.quote()));
      }
    }
    return grants;
  }
}
