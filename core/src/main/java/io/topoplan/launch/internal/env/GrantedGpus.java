package io.topoplan.launch.internal.env;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.GpuUuids;
import io.topoplan.model.internal.Locality;
import io.topoplan.model.internal.RangeList;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * The GPUs that a process was given, by Slurm's variables and its runtime's lists of devices.
 *
 * @param reachable those that it can open, which its runtime counts
 * @param visible those that it is to use
 * @param instances the UUIDs of its MIG instances, if it was given such in place of GPUs
 */
public record GrantedGpus(List<GpuId> reachable, List<RuntimeGpu> visible, List<String> instances) {
  private static final Splitter ENTRIES = Splitter.on(',').trimResults().omitEmptyStrings();

  /** Returns the GPUs that are visible, wholly or in part. */
  public List<GpuId> gpus() {
    return visible.stream().map(RuntimeGpu::gpu).distinct().toList();
  }

  public static GrantedGpus of(JobEnvironment environment, Topology node) {
    Vendor vendor = Locality.jobVendor(node);
    String name = JobEnvironment.visibilityVariable(vendor);
    Optional<List<String>> listed = list(environment, vendor);
    List<GpuId> reachable = RuntimeGpu.reachable(node, vendor);
    Set<Integer> granted = environment.slurmGpus().orElse(null);
    // If the driver shows no more GPUs than Slurm granted, those are the job's already.
    if (granted != null && granted.size() < reachable.size()) {
      List<GpuId> ofJob = reachable.stream().filter(gpu -> granted.contains(gpu.index())).toList();
      boolean byUuid = GpuUuids.of(node).keySet().containsAll(ofJob);
      reachable =
          (listed.isEmpty() && byUuid) || isRenumbered(name, listed, granted) ? ofJob : reachable;
    }
    List<RuntimeGpu> devices =
        reachable.stream()
            .flatMap(
                gpu ->
                    IntStream.range(0, RuntimeGpu.partitionsOf(node.gpu(gpu)))
                        .mapToObj(part -> new RuntimeGpu(gpu, part)))
            .toList();
    if (listed.isEmpty()) {
      return new GrantedGpus(reachable, devices, List.of());
    }
    List<RuntimeGpu> visible = new ArrayList<>();
    for (String entry : listed.get()) {
      Optional<RuntimeGpu> gpu = find(entry, node, reachable, devices);
      // CUDA stops at the first ordinal that it lacks, so that 0,1,2,3 also suits two GPUs.
      boolean beyond = !visible.isEmpty() && Ints.tryParse(entry) != null && gpu.isEmpty();
      if (beyond || entry.equals("-1") || entry.equals("NoDevFiles")) {
        break;
      }
      checkUsage(
          gpu.isPresent(),
          "%s has '%s', which is no GPU or MIG instance that this job can use",
          name,
          entry);
      visible.add(gpu.get());
    }
    return new GrantedGpus(
        reachable,
        visible.stream().distinct().toList(),
        listed.get().stream().filter(entry -> entry.startsWith("MIG-")).toList());
  }

  /**
   * Returns the entries of the runtime's list, if one is set. HIP's own list picks from ROCr's, but
   * Slurm sets them all to the same numbers and means them once.
   */
  private static Optional<List<String>> list(JobEnvironment environment, Vendor vendor) {
    List<List<String>> lists = new ArrayList<>();
    List<String> names = JobEnvironment.gpuListVariables(vendor);
    for (List<String> layer : List.of(names.subList(0, 1), names.subList(1, names.size()))) {
      layer.stream()
          .filter(environment::isSet)
          .findFirst()
          .ifPresent(name -> lists.add(ENTRIES.splitToList(environment.get(name))));
    }
    if (lists.size() < 2 || lists.get(0).equals(lists.get(1))) {
      return lists.stream().findFirst();
    }
    return Optional.of(
        lists.get(1).stream()
            .map(
                entry ->
                    entry.matches("\\d{1,4}")
                        ? lists.get(0).stream()
                            .skip(Integer.parseInt(entry))
                            .findFirst()
                            .orElse("-1")
                        : entry)
            .toList());
  }

  /**
   * Returns whether a list counts Slurm's GPUs from 0, as under ConstrainDevices, and not as the
   * node does.
   */
  private static boolean isRenumbered(
      String name, Optional<List<String>> listed, Set<Integer> granted) {
    List<Integer> numbers =
        listed.orElse(List.of()).stream()
            .filter(entry -> entry.matches("\\d{1,4}"))
            .map(Integer::valueOf)
            .toList();
    boolean ofNode = granted.containsAll(numbers);
    boolean ofJob = numbers.stream().allMatch(number -> number < granted.size());
    boolean alike = granted.stream().allMatch(index -> index < granted.size());
    checkUsage(
        !ofNode || !ofJob || alike || (listed.isPresent() && numbers.isEmpty()),
        "cannot tell how this job numbers its GPUs %s; leave %s as Slurm sets it",
        RangeList.of(granted.stream().mapToInt(Integer::intValue)),
        name);
    // Slurm counts MIG instances, whose numbers are not those of their GPUs.
    return (ofJob || !ofNode)
        && listed.orElse(List.of()).stream().noneMatch(entry -> entry.startsWith("MIG-"));
  }

  /**
   * Finds the device that an entry names, as CUDA does: by ordinal, by a unique UUID prefix, or as
   * an instance's GPU.
   */
  private static Optional<RuntimeGpu> find(
      String entry, Topology node, List<GpuId> reachable, List<RuntimeGpu> devices) {
    Integer ordinal = Ints.tryParse(entry);
    Predicate<Gpu> isNamed =
        gpu ->
            gpu.uuid().filter(uuid -> uuid.startsWith(entry)).isPresent()
                || gpu.migInstances().orElse(List.of()).stream()
                    .anyMatch(instance -> instance.uuid().equals(Optional.of(entry)));
    List<RuntimeGpu> matches =
        devices.stream()
            .filter(
                device ->
                    ordinal != null
                        ? ordinal == device.ordinal(node, reachable)
                        : device.partition() == 0 && isNamed.test(node.gpu(device.gpu())))
            .toList();
    return matches.size() == 1 ? Optional.of(matches.get(0)) : Optional.empty();
  }
}
