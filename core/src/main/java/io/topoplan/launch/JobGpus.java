package io.topoplan.launch;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.GpuUuids;
import io.topoplan.plan.Rank;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Which GPUs each rank of a job sees, and what its runtime calls them. */
final class JobGpus {

  final Vendor vendor;
  private final Job job;

  /** Empty for a job on other hosts than the one that was read, whose cards these are. */
  private final Map<GpuId, String> uuids;

  JobGpus(Job job) {
    this.job = job;
    List<Rank> ranks = job.plan.ranks();
    Set<Vendor> vendors =
        ranks.stream()
            .flatMap(
                rank -> rank.gpus().stream().map(gpu -> job.topologyOf(rank).gpu(gpu).vendor()))
            .collect(toSet());
    checkUsage(
        vendors.size() == 1,
        "one job can use only one vendor's GPUs; choose them with --free-gpus");
    this.vendor = vendors.iterator().next();
    boolean onMachineRead =
        ranks.stream().allMatch(rank -> rank.node().equals(job.topology.hostName()));
    this.uuids = onMachineRead ? GpuUuids.of(job.topology) : Map.of();
  }

  String visibilityVariable() {
    return JobEnvironment.visibilityVariable(vendor);
  }

  List<GpuId> usable() {
    return usable(job.topology);
  }

  List<GpuId> usable(Topology kind) {
    return kind.gpus().stream()
        .filter(gpu -> gpu.usable() && gpu.vendor() == vendor)
        .map(Gpu::id)
        .toList();
  }

  /** Returns the GPUs that the rank is to see, in the order of their ordinals. */
  List<GpuId> visibleTo(Rank rank) {
    Stream<GpuId> gpus =
        job.options.ownGpusOnly()
            ? rank.gpus().stream()
            : job.neighbours(rank).stream().flatMap(other -> other.gpus().stream()).distinct();
    // Ascend's runtime takes its list in ascending order only.
    return (vendor == Vendor.HUAWEI ? gpus.sorted() : gpus).toList();
  }

  Optional<String> uuid(GpuId gpu) {
    return Optional.ofNullable(uuids.get(gpu));
  }

  /** Returns the variables that say which GPUs are whose. These replace any that are set. */
  Map<String, String> variables(Rank rank, List<GpuId> reachable) {
    Map<String, String> variables = new LinkedHashMap<>();
    if (vendor == Vendor.NVIDIA) {
      variables.put("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    }
    variables.put(visibilityVariable(), names(job.topologyOf(rank), visibleTo(rank), reachable));
    variables.put(JobEnvironment.DEVICE, ownOrdinals(rank));
    return variables;
  }

  /** Returns GPUs as the runtime takes them: by UUID if all have one, and else by ordinal. */
  String names(Topology node, List<GpuId> gpus, List<GpuId> reachable) {
    List<String> byUuid = GpuUuids.select(uuids, gpus);
    return !byUuid.isEmpty()
        ? String.join(",", byUuid)
        : gpus.stream()
            .map(gpu -> String.valueOf(JobEnvironment.ordinal(node, gpu, reachable)))
            .collect(joining(","));
  }

  String ownOrdinals(Rank rank) {
    List<GpuId> visible = visibleTo(rank);
    return rank.gpus().stream()
        .map(gpu -> String.valueOf(visible.indexOf(gpu)))
        .collect(joining(","));
  }
}
