package io.topoplan.launch.internal.binding;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.launch.internal.env.RuntimeGpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.GpuUuids;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Names a job's GPUs for their vendor's runtime, by UUID or by ordinal. */
public final class JobGpus {
  public final Vendor vendor;

  /** Whether the job has no GPUs. */
  public final boolean isNone;

  /** Empty unless the whole job is on the host that was read: other hosts have other UUIDs. */
  private final Map<GpuId, String> uuids;

  JobGpus(Plan plan, Function<String, Topology> topologyOfHost) {
    Function<Rank, Topology> node = rank -> topologyOfHost.apply(JobBinding.host(rank));
    Set<Vendor> vendors =
        plan.ranks().stream()
            .flatMap(rank -> rank.gpus().stream().map(gpu -> node.apply(rank).gpu(gpu).vendor()))
            .collect(toSet());
    checkUsage(
        vendors.size() <= 1, "one job can use only one vendor's GPUs, and this plan has several");
    this.isNone = vendors.isEmpty();
    this.vendor = vendors.stream().findAny().orElse(Vendor.NVIDIA);
    JobEnvironment.checkCanLaunch(vendor);
    Topology first = node.apply(plan.ranks().get(0));
    this.uuids =
        plan.ranks().stream().allMatch(rank -> rank.node().equals(first.hostName()))
            ? GpuUuids.of(first)
            : Map.of();
  }

  public String visibilityVariable() {
    return JobEnvironment.visibilityVariable(vendor);
  }

  /** Returns the GPUs that the runtime counts on a node. */
  public List<GpuId> usable(Topology node) {
    return RuntimeGpu.reachable(node, vendor);
  }

  public Optional<String> uuid(GpuId gpu) {
    return Optional.ofNullable(uuids.get(gpu));
  }

  /** Returns the variables that tell a rank its GPUs. These replace any that are set. */
  public Map<String, String> variables(RankBinding rank, List<GpuId> reachable) {
    Map<String, String> variables = new LinkedHashMap<>();
    if (isNone) {
      return variables;
    }
    if (vendor == Vendor.NVIDIA) {
      variables.put("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    }
    variables.put(
        visibilityVariable(),
        rank.migUuid().orElseGet(() -> names(rank.node(), rank.visible(), reachable)));
    variables.put(JobEnvironment.DEVICE, rank.ownOrdinals());
    return variables;
  }

  /**
   * Returns the variables for a command that starts its own workers. vLLM and SGLang parse the list
   * as numbers, and on AMD take HIP's, as Ray refuses ROCr's. MIG changes how CUDA counts, so there
   * the UUIDs stay.
   */
  public Map<String, String> variablesByNumber(
      RankBinding rank, List<GpuId> reachable, boolean forHip) {
    Map<String, String> variables = variables(rank, reachable);
    if (isNone || rank.node().gpus().stream().anyMatch(gpu -> gpu.migEnabled().orElse(false))) {
      return variables;
    }
    String numbers = numbers(rank.node(), rank.visible(), reachable);
    if (vendor == Vendor.AMD && forHip) {
      variables.remove(visibilityVariable());
      variables.put("HIP_VISIBLE_DEVICES", numbers);
      variables.put("CUDA_VISIBLE_DEVICES", numbers);
    } else {
      variables.put(visibilityVariable(), numbers);
    }
    return variables;
  }

  private static String numbers(Topology node, List<RuntimeGpu> gpus, List<GpuId> reachable) {
    return gpus.stream()
        .map(gpu -> String.valueOf(gpu.ordinal(node, reachable)))
        .collect(joining(","));
  }

  /** Returns GPUs as the runtime takes them: by UUID if all have one, and else by ordinal. */
  public String names(Topology node, List<RuntimeGpu> gpus, List<GpuId> reachable) {
    List<String> byUuid = GpuUuids.select(uuids, Lists.transform(gpus, RuntimeGpu::gpu));
    return !byUuid.isEmpty() ? String.join(",", byUuid) : numbers(node, gpus, reachable);
  }
}
