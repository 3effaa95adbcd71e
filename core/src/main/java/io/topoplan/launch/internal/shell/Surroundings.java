package io.topoplan.launch.internal.shell;

import com.google.common.base.Splitter;
import com.google.common.primitives.Longs;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.model.Vendor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What only the running machine can say of a rank: which GPUs Slurm leaves it, and what torchrun
 * changed. {@code run} finds that out with the same shell lines as the wrapper does.
 *
 * @param variables the process's environment, corrected
 * @param isBound whether Slurm gave the task GPUs that it must keep
 * @param mayShare whether the user let Slurm put several tasks on one GPU
 * @param torchrun the pid of the torchrun that started the process
 */
public record Surroundings(
    Map<String, String> variables, boolean isBound, boolean mayShare, Optional<Long> torchrun) {
  /** Returns the surroundings of a process whose environment says all. */
  public static Surroundings of(Map<String, String> variables) {
    return new Surroundings(Map.copyOf(variables), false, false, Optional.empty());
  }

  /** Returns a script whose output {@link #read} takes, unless nothing is to be found out. */
  public static Optional<String> script(Map<String, String> variables, Vendor vendor) {
    return Optional.of(vendor)
        .filter(
            unused ->
                variables.containsKey("SLURM_GPUS_ON_NODE")
                    || variables.containsKey("TORCHELASTIC_RUN_ID"))
        .map(GpuScript::findGrant)
        .map(
            grant ->
                Sh.FAIL
                    + BindingScript.FUNCTIONS
                    + BindingScript.FIND_TORCHRUN
                    + grant
                    + "printf '%s\\n"
                    + "' \"$topoplan_granted\" \"$topoplan_visible\" \"$topoplan_bound\""
                    + " \"$topoplan_binding\" \"$topoplan_torchrun\" \"${OMP_NUM_THREADS:-}\"\n");
  }

  public static Surroundings read(Map<String, String> variables, Vendor vendor, String output) {
    List<String> lines = Splitter.on('\n').splitToList(output);
    Map<String, String> corrected = new HashMap<>(variables);
    corrected.put("SLURM_STEP_GPUS", lines.get(0));
    corrected.keySet().removeAll(JobEnvironment.gpuListVariables(vendor));
    if (!lines.get(1).equals("all")) {
      corrected.put(JobEnvironment.visibilityVariable(vendor), lines.get(1));
    }
    corrected.put("OMP_NUM_THREADS", lines.get(5));
    return new Surroundings(
        corrected,
        !lines.get(2).isEmpty(),
        !lines.get(3).matches("|none.*"),
        Optional.ofNullable(Longs.tryParse(lines.get(4))));
  }
}
