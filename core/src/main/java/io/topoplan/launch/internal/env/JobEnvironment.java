package io.topoplan.launch.internal.env;

import static io.topoplan.input.UsageException.checkUsage;
import static io.topoplan.launch.internal.env.RankVariables.SLURM_TASKS;

import com.google.common.primitives.Ints;
import io.topoplan.input.UsageException;
import io.topoplan.internal.Spelling;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.RangeList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a launcher and a batch system tell a process through its environment. */
public final class JobEnvironment {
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

  public static void checkCanLaunch(Vendor vendor) {
    checkUsage(
        vendor.canLaunch(),
        "cannot launch on these GPUs (%s): topoplan does not know how their runtime chooses"
            + " devices. `topoplan plan` still says which GPUs and CPUs to take",
        Spelling.of(vendor));
  }

  public static String visibilityVariable(Vendor vendor) {
    checkCanLaunch(vendor);
    return switch (vendor) {
      case AMD -> "ROCR_VISIBLE_DEVICES";
      case HUAWEI -> "ASCEND_RT_VISIBLE_DEVICES";
      default -> "CUDA_VISIBLE_DEVICES";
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

  public String get(String name) {
    return variables.getOrDefault(name, "");
  }

  public boolean has(String name) {
    return !get(name).isEmpty();
  }

  /** Returns whether a variable is set, if only to nothing. */
  boolean isSet(String name) {
    return variables.containsKey(name);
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
        .flatMap(each -> each.localSizes.stream().filter(this::has).findFirst())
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

  /** Returns the GPUs that Slurm gave the step or else the job, if it lists them one by one. */
  Optional<Set<Integer>> slurmGpus() {
    String list = has("SLURM_STEP_GPUS") ? get("SLURM_STEP_GPUS") : get("SLURM_JOB_GPUS");
    return list.matches("\\d{1,4}(,\\d{1,4})*")
        ? Optional.of(new TreeSet<>(RangeList.parse(list).stream().boxed().toList()))
        : Optional.empty();
  }
}
