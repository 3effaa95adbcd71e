package io.topoplan.audit.internal.join;

import com.google.common.collect.ImmutableSetMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.MultimapBuilder;
import com.google.common.collect.Sets;
import io.topoplan.audit.internal.facts.Allocation;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.SlurmdView;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.source.slurm.TopologyFromSlurmConf;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostKind;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmCores;
import io.topoplan.slurm.SlurmNumbering;
import io.topoplan.slurm.SlurmThreads;
import io.topoplan.slurm.SocketLayout;
import io.topoplan.slurm.internal.GpuTypes;
import io.topoplan.slurm.internal.parse.Scontrol.JobResources;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Translates scontrol's GRES indexes and thread numbers into each job's GPUs and CPUs. */
final class SlurmAllocations {
  private final Inputs inputs;
  private final Hardware hardware;
  private final ImmutableSetMultimap.Builder<String, Subject> skipped;
  private final Map<String, ConfiguredNode> configuredByHost = new HashMap<>();
  private final Optional<ConfiguredNode> configuredForAll;
  private final IdentityHashMap<ConfiguredNode, Optional<Topology>> fromSlurmConf =
      new IdentityHashMap<>();
  private final Map<HostKind, Optional<SlurmNumbering>> numberings = new HashMap<>();

  SlurmAllocations(
      Inputs inputs,
      Hardware hardware,
      List<ConfiguredNode> nodes,
      ImmutableSetMultimap.Builder<String, Subject> skipped) {
    this.inputs = inputs;
    this.hardware = hardware;
    this.skipped = skipped;
    this.configuredForAll = nodes.stream().filter(node -> node.hosts().isEmpty()).findFirst();
    nodes.forEach(node -> node.hosts().forEach(host -> configuredByHost.put(host, node)));
  }

  List<Allocation> find() throws InputException {
    if (inputs.job.isPresent()
        && inputs.scontrol.jobs > 0
        && inputs.scontrol.allocations.stream().noneMatch(each -> inputs.includesJob(each.job()))) {
      throw new InputException("job " + inputs.job.get(), "has no allocation in scontrol's output");
    }
    ListMultimap<String, JobResources> byHost =
        MultimapBuilder.linkedHashKeys().arrayListValues().build();
    for (JobResources each : inputs.scontrol.allocations) {
      if (each.type().filter(GpuTypes::isMigProfile).isPresent()) {
        skip(each, "MIG instances are not judged");
      } else if (!each.gpus().isEmpty()) {
        HostList.expand(each.hosts()).forEach(host -> byHost.put(host, each));
      }
    }
    Function<Optional<String>, Optional<Topology>> nodes = hardware.among(byHost.keySet());
    boolean oneType = byHost.values().stream().map(JobResources::type).distinct().count() == 1;
    List<Allocation> allocations = new ArrayList<>();
    for (String host : byHost.keySet()) {
      List<JobResources> jobs = byHost.get(host);
      Optional<String> type = oneType ? Optional.empty() : jobs.get(0).type();
      Optional<Topology> node =
          nodes
              .apply(Optional.of(host))
              .filter(given -> !given.gpus().isEmpty())
              .filter(given -> hardware.knows(host) || mayStandFor(given, configured(host), type))
              .or(() -> configured(host).flatMap(this::fromSlurmConf));
      if (node.isPresent()) {
        allocations.addAll(onHost(host, node.get(), jobs));
      } else if (jobs.stream().anyMatch(each -> inputs.includesJob(each.job()))) {
        jobs.forEach(each -> skip(each, "the GPUs cannot be judged without their host"));
        skipped.put(EvidenceJoin.NO_SOURCE, Subject.host(host));
      }
    }
    return allocations;
  }

  private Optional<ConfiguredNode> configured(String host) {
    return Optional.ofNullable(configuredByHost.get(host)).or(() -> configuredForAll);
  }

  private Optional<Topology> fromSlurmConf(ConfiguredNode node) {
    return fromSlurmConf.computeIfAbsent(node, TopologyFromSlurmConf::of);
  }

  /** Reports a job as skipped, if it is audited at all. */
  private void skip(JobResources job, String reason) {
    if (inputs.includesJob(job.job())) {
      skipped.put(reason, Subject.job(job.job()));
    }
  }

  /** Returns whether a node can stand for a host: its cores and GPU type must match Slurm's. */
  private static boolean mayStandFor(
      Topology node, Optional<ConfiguredNode> configured, Optional<String> type) {
    Optional<Integer> declared =
        configured.flatMap(ConfiguredNode::layout).map(SocketLayout::cores);
    Optional<Integer> real = SlurmdView.layoutOf(node).map(SocketLayout::cores);
    return (declared.isEmpty() || real.isEmpty() || declared.equals(real))
        && (type.isEmpty()
            || node.gpus().stream()
                .flatMap(gpu -> gpu.model().stream())
                .anyMatch(model -> GpuTypes.detected(model).contains(type.get())));
  }

  /** Translates Slurm's threads into CPUs, or returns nothing if the node lacks some of them. */
  private Optional<CpuSet> cpus(String host, SlurmNumbering numbering, JobResources job) {
    // scontrol counts threads as the node line does, and a site may declare one for each core.
    int cores = numbering.layout().cores();
    boolean countsCores =
        job.countsCores()
            || configured(host)
                .flatMap(ConfiguredNode::layout)
                .or(() -> inputs.scontrol.layoutOf(host))
                .filter(declared -> declared.threadsPerCore() == 1 && declared.cores() == cores)
                .isPresent();
    int count = countsCores ? cores : numbering.layout().cpus();
    if (job.cpus().stream().anyMatch(index -> index >= count)) {
      return Optional.empty();
    }
    CpuSet cpus =
        countsCores
            ? numbering.cpus(new SlurmCores(job.cpus()))
            : numbering.cpus(new SlurmThreads(job.cpus()));
    return cpus.isEmpty() ? Optional.empty() : Optional.of(cpus);
  }

  private List<Allocation> onHost(String host, Topology node, List<JobResources> all) {
    List<GpuId> order =
        configured(host).flatMap(known -> known.gpusInOrder(node)).orElse(node.gpuIds());
    Optional<SlurmNumbering> numbering =
        numberings.computeIfAbsent(HostKind.of(node), kind -> SlurmdView.numbering(kind.node()));
    List<JobResources> fitting = new ArrayList<>();
    Set<GpuId> taken = new HashSet<>();
    for (JobResources each : all) {
      if (each.gpus().stream().allMatch(index -> index < order.size())) {
        fitting.add(each);
        each.gpus().stream().map(order::get).forEach(taken::add);
      } else {
        skip(each, "Slurm gave out GPUs that the host's source lacks");
      }
    }
    List<Allocation> allocations = new ArrayList<>();
    for (JobResources each : fitting) {
      List<GpuId> gpus = each.gpus().stream().map(order::get).distinct().sorted().toList();
      Optional<CpuSet> cpus = numbering.flatMap(known -> cpus(host, known, each));
      if (cpus.isEmpty() && numbering.isPresent() && !each.cpus().isEmpty()) {
        skip(each, "Slurm gave out CPUs that the host's source lacks");
      }
      if (inputs.includesJob(each.job())) {
        allocations.add(
            new Allocation(
                /* bySlurm= */ true,
                List.of(Subject.job(each.job())),
                node,
                cpus,
                gpus,
                Sets.difference(taken, Set.copyOf(gpus)).immutableCopy(),
                !hardware.knows(host),
                each.line().toString()));
      }
    }
    return allocations;
  }
}
