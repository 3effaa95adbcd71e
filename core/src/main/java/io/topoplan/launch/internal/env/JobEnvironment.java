package io.topoplan.launch.internal.env;

import static io.topoplan.input.UsageException.checkUsage;
import static io.topoplan.launch.internal.env.RankVariables.SLURM_TASKS;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import io.topoplan.input.UsageException;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.GpuUuids;
import io.topoplan.model.internal.Locality;
import io.topoplan.model.internal.RangeList;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a launcher and a batch system tell a process through its environment. */
public final class JobEnvironment {
  /** The GPUs that a process can open, as the driver numbers them, and those that it is to use. */
  public record Gpus(List<GpuId> reachable, List<GpuId> visible) {}

  /** Tells a rank the ordinals of its own GPUs. */
  public static final String DEVICE = "TOPOPLAN_DEVICE";

  private static final Pattern TASKS = Pattern.compile("(\\d{1,6})(?:\\(x(\\d{1,6})\\))?");

  private final Map<String, String> variables;
  public final Optional<RankVariables> launcher;

  public JobEnvironment(Map<String, String> variables) {
    this.variables = variables;
    this.launcher = RankVariables.in(variables).filter(each -> !isBatchScript(each));
  }

  /** Returns whether this is a Slurm batch script, which has a local rank but is not a step. */
  private boolean isBatchScript(RankVariables launcher) {
    return launcher == RankVariables.SLURM
        && !has(SLURM_TASKS)
        && get(launcher.localRank).equals("0");
  }

  public static String visibilityVariable(Vendor vendor) {
    return switch (vendor) {
      case NVIDIA -> "CUDA_VISIBLE_DEVICES";
      case AMD -> "ROCR_VISIBLE_DEVICES";
      case HUAWEI -> "ASCEND_RT_VISIBLE_DEVICES";
    };
  }

  /** Returns the variables that can list a job's GPUs, starting with the one that we set. */
  public static List<String> gpuListVariables(Vendor vendor) {
    return vendor == Vendor.AMD
        ? List.of(
            visibilityVariable(vendor),
            "HIP_VISIBLE_DEVICES",
            "CUDA_VISIBLE_DEVICES",
            "GPU_DEVICE_ORDINAL")
        : List.of(visibilityVariable(vendor));
  }

  /** Returns the GPU's number for a process that can reach just the given GPUs. */
  public static int ordinal(Topology node, GpuId gpu, List<GpuId> reachable) {
    // A source that lists only some GPUs, with gaps, still has the driver's numbers for them.
    return reachable.size() == node.gpus().size() ? gpu.index() : reachable.indexOf(gpu);
  }

  public String get(String name) {
    return variables.getOrDefault(name, "");
  }

  public boolean has(String name) {
    return !get(name).isEmpty();
  }

  private int number(String name) {
    Integer value = Ints.tryParse(get(name));
    if (value == null || value < 0) {
      throw new UsageException(name + " is '" + get(name) + "', not a whole number");
    }
    return value;
  }

  public int localRank() {
    return launcher.map(each -> number(each.localRank)).orElse(0);
  }

  public Optional<Integer> localRanks() {
    return launcher
        .map(each -> each.localSize)
        .filter(this::has)
        .map(name -> name.equals(SLURM_TASKS) ? slurmTasks() : number(name));
  }

  /** Reads this node's number of tasks from a list such as {@code 4(x2),3}. */
  private int slurmTasks() {
    int node = has("SLURM_NODEID") ? number("SLURM_NODEID") : 0;
    for (Matcher run = TASKS.matcher(get(SLURM_TASKS)); run.find(); ) {
      node -= run.group(2) == null ? 1 : Integer.parseInt(run.group(2));
      if (node < 0) {
        return Integer.parseInt(run.group(1));
      }
    }
    throw new UsageException(SLURM_TASKS + " has no entry for this node");
  }

  /** Returns whether srun gave each task GPUs of its own, so that no rank sees the whole job's. */
  public boolean gpusAreBoundPerTask() {
    String binding = get("SLURM_GPU_BIND") + get("SLURM_TRES_BIND");
    return launcher.equals(Optional.of(RankVariables.SLURM))
        && !binding.contains("none")
        && (has("SLURM_GPUS_PER_TASK") || has("SLURM_GPU_BIND") || binding.contains("gpu"));
  }

  /** Works out the process's GPUs from Slurm's variables and the runtime's list of devices. */
  public Gpus gpus(Topology node) {
    Vendor vendor = Locality.jobVendor(node);
    List<GpuId> reachable = Locality.usableGpus(node, vendor);
    List<String> set = gpuListVariables(vendor).stream().filter(variables::containsKey).toList();
    checkUsage(
        set.stream().map(this::get).distinct().count() <= 1,
        "%s list different GPUs; set only %s",
        String.join(" and ", set),
        visibilityVariable(vendor));
    String name = set.isEmpty() ? visibilityVariable(vendor) : set.get(0);
    Set<Integer> granted = grantedGpus().orElse(null);
    // If the driver shows no more GPUs than Slurm granted, those are the job's already.
    if (granted != null && granted.size() < reachable.size()) {
      List<GpuId> ofJob = reachable.stream().filter(gpu -> granted.contains(gpu.index())).toList();
      boolean byUuid = GpuUuids.of(node).keySet().containsAll(ofJob);
      reachable = (set.isEmpty() && byUuid) || isRenumbered(name, granted) ? ofJob : reachable;
    }
    if (set.isEmpty()) {
      return new Gpus(reachable, reachable);
    }
    List<GpuId> visible = new ArrayList<>();
    for (String entry : Splitter.on(',').trimResults().omitEmptyStrings().split(get(name))) {
      Optional<GpuId> gpu = find(entry, node, reachable);
      // CUDA stops at the first ordinal that it lacks, so that 0,1,2,3 also suits two GPUs.
      boolean beyond = !visible.isEmpty() && Ints.tryParse(entry) != null && gpu.isEmpty();
      if (beyond || entry.equals("-1") || entry.equals("NoDevFiles")) {
        break;
      }
      checkUsage(
          gpu.isPresent(),
          "%s has '%s', which is not a whole GPU that this job can use",
          name,
          entry);
      visible.add(gpu.get());
    }
    return new Gpus(reachable, visible.stream().distinct().toList());
  }

  /** Returns the GPUs that Slurm gave the step or else the job, if it lists them one by one. */
  private Optional<Set<Integer>> grantedGpus() {
    String list = has("SLURM_STEP_GPUS") ? get("SLURM_STEP_GPUS") : get("SLURM_JOB_GPUS");
    return list.matches("\\d{1,4}(,\\d{1,4})*")
        ? Optional.of(new TreeSet<>(RangeList.parse(list).stream().boxed().toList()))
        : Optional.empty();
  }

  /**
   * Returns whether a list counts Slurm's GPUs from 0, as under ConstrainDevices, and not as the
   * node does.
   */
  private boolean isRenumbered(String name, Set<Integer> granted) {
    List<Integer> numbers =
        Splitter.on(',')
            .splitToStream(get(name))
            .map(Ints::tryParse)
            .filter(number -> number != null && number >= 0)
            .toList();
    boolean ofNode = numbers.stream().allMatch(granted::contains);
    boolean ofJob = numbers.stream().allMatch(number -> number < granted.size());
    boolean alike = granted.stream().allMatch(index -> index < granted.size());
    checkUsage(
        !ofNode || !ofJob || alike || (variables.containsKey(name) && numbers.isEmpty()),
        "cannot tell how this job numbers its GPUs %s; leave %s as Slurm sets it",
        RangeList.of(granted.stream().mapToInt(Integer::intValue)),
        name);
    return ofJob || !ofNode;
  }

  /** Finds the GPU that an entry names, as CUDA does: by ordinal, or by a unique UUID prefix. */
  private static Optional<GpuId> find(String entry, Topology node, List<GpuId> reachable) {
    Integer ordinal = Ints.tryParse(entry);
    List<GpuId> matches =
        reachable.stream()
            .filter(
                gpu ->
                    ordinal != null
                        ? ordinal == ordinal(node, gpu, reachable)
                        : node.gpu(gpu).uuid().filter(uuid -> uuid.startsWith(entry)).isPresent())
            .toList();
    return matches.size() == 1 ? Optional.of(matches.get(0)) : Optional.empty();
  }
}
