package io.topoplan.launch.internal.binding;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.stream.Collectors.joining;

import io.topoplan.launch.internal.env.RuntimeGpu;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.NumaId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.model.internal.HostKind;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One rank's GPUs, CPUs, memory and variables, independent of any launcher's syntax.
 *
 * @param kind the kind of its host
 * @param own its devices, which are its GPUs unless those are partitioned
 * @param visible the devices that it is to see, in the order of their ordinals
 * @param migUuid the MIG instance that it is to see in their place
 * @param cpus empty if it is left unbound
 * @param memoryNodes the NUMA nodes to take memory from; none where the policy sets nothing
 * @param memoryIsStrict whether it may take memory only from those, or just prefers them
 * @param defaults variables to set unless the user has set them
 */
public record RankBinding(
    int rank,
    int localRank,
    String host,
    HostKind kind,
    List<GpuId> gpus,
    List<RuntimeGpu> own,
    List<RuntimeGpu> visible,
    Optional<String> migUuid,
    Optional<CpuSet> cpus,
    List<NumaId> memoryNodes,
    boolean memoryIsStrict,
    Map<String, String> defaults) {
  public Topology node() {
    return kind.node();
  }

  /** Returns its CPUs, for a launcher that can do nothing without them. */
  public CpuSet requireCpus() {
    checkUsage(
        cpus.isPresent(),
        "rank %s is unbound, as no source gives its CPUs; add the output of `lscpu -p`, or use the"
            + " wrapper",
        rank);
    return cpus.get();
  }

  /** Returns numactl's option for its memory, or an empty string if it needs none. */
  public String memoryOption() {
    return memoryNodes.isEmpty()
        ? ""
        : (memoryIsStrict ? "--membind=" : "--preferred=") + DeviceNumbers.list(memoryNodes);
  }

  /** Returns the ordinals of its own GPUs among those that it sees, such as {@code 2,3}. */
  public String ownOrdinals() {
    return own.stream()
        .map(device -> String.valueOf(visible.indexOf(device)))
        .collect(joining(","));
  }

  /** Returns the parts that must be equal for two hosts to share one script. */
  public List<Object> scriptKey() {
    return List.of(kind, own, migUuid, cpus, memoryNodes, defaults);
  }
}
