package io.topoplan.launch.internal.launchers;

import io.topoplan.internal.ShellWords;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.launch.internal.shell.EmbeddedScript;
import io.topoplan.launch.internal.shell.HostsScript;
import io.topoplan.launch.internal.shell.RankScript;
import io.topoplan.launch.internal.shell.Sh;
import io.topoplan.slurm.HostList;

/** Scripts for torchrun and DeepSpeed, which start the ranks of one host. */
public final class PyTorchScripts {
  private final JobBinding job;
  private final boolean deepspeed;

  public PyTorchScripts(JobBinding job, boolean deepspeed) {
    this.job = job;
    this.deepspeed = deepspeed;
  }

  public String write() {
    EmbeddedScript script = RankScript.binding(job, identify());
    String where =
        job.hosts.size() == 1 ? "" : " Run it once in a Slurm job, and else on each host.";
    return Sh.start(
            "Starts the job with " + (deepspeed ? "DeepSpeed." : "torchrun.") + where,
            "sh THIS PROGRAM.py|COMMAND...",
            1)
        + "case $1 in *.py | -m) set -- \"${PYTHON:-python}\" -u \"$@\" ;; esac\n"
        + HostsScript.rendezvous(job)
        + (job.hosts.size() > 1 || deepspeed ? HostsScript.function(job) : "")
        + findHost()
        + (deepspeed
            ? script.definition() + deepspeed() + script.command()
            : script.throughEnvironment(torchrun()));
  }

  /** Returns lines that set this host's number, and its ranks. */
  private String findHost() {
    if (job.hosts.size() == 1) {
      return deepspeed ? "topoplan_node=0\n" : "topoplan_size=" + job.ranks.size() + "\n";
    }
    return """
    if [ -n "${SLURM_JOB_ID:-}" ] && [ "${SLURM_STEP_NUM_NODES:-}" != %1$s ]; then
      unset SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_GPUS_PER_TASK SLURM_NTASKS_PER_GPU SLURM_GPU_BIND SLURM_TRES_BIND
      # The hosts may share no files, so each reads this script from srun.
      exec srun --nodes=%1$s --ntasks=%1$s --ntasks-per-node=1 --nodelist=%2$s --whole --cpu-bind=none sh -s -- "$@" <"$0"
    fi
    """
            .formatted(job.hosts.size(), ShellWords.quote(HostList.collapse(job.hosts.keySet())))
        + HostsScript.findOwnName(job)
        + """
        topoplan_has=$(topoplan_hosts | awk -v host="$topoplan_host" '
          !($1 in node) { node[$1] = nodes++ }
          $1 == host { size++; ranks = ranks " " NR - 1 }
          END { if (size) print node[host], size ranks }')
        [ -n "$topoplan_has" ] || topoplan_fail "the plan has no ranks on $topoplan_host"
        topoplan_node=${topoplan_has%% *} topoplan_has=${topoplan_has#* }
        topoplan_size=${topoplan_has%% *}
        export TOPOPLAN_RANKS="${topoplan_has#* }"
        """;
  }

  private String identify() {
    String lists = String.join(" ", JobEnvironment.gpuListVariables(job.gpus.vendor));
    return "topoplan_rank=$LOCAL_RANK\n"
        + (deepspeed ? "unset " + lists + "\neval \"$TOPOPLAN_GPU_LISTS\"\n" : "")
        + (job.isInBlocks()
            ? ""
            : """
            # The launcher numbers ranks host by host, and the plan does not.
            RANK=$(echo "$TOPOPLAN_RANKS" | cut -d' ' -f$((LOCAL_RANK + 1)))
            """);
  }

  /** Older releases spell the options only with underscores. */
  private String torchrun() {
    String hosts =
        job.hosts.size() == 1
            ? "--standalone"
            : "--nnodes="
                + job.hosts.size()
                + " --node_rank=\"$topoplan_node\" --master_addr=\"$MASTER_ADDR\""
                + " --master_port=\"$MASTER_PORT\"";
    return "exec \"${TORCHRUN:-torchrun}\" "
        + hosts
        + " --nproc_per_node=\"$topoplan_size\" --no_python";
  }

  /**
   * The {@code deepspeed} command would start this on each host through ssh, and quote the
   * arguments anew.
   */
  private String deepspeed() {
    return """
    # DeepSpeed overwrites the job's list of GPUs.
    TOPOPLAN_GPU_LISTS=$(export -p | grep -E '^export (@LISTS@)=')
    export TOPOPLAN_GPU_LISTS
    topoplan_world=$(topoplan_hosts | awk '
      !($1 in size) { name[nodes++] = $1 }
      { slots[$1] = slots[$1] (size[$1] ? "," : "") size[$1]++ }
      END { for (node = 0; node < nodes; node++) printf "%s\\"%s\\":[%s]", (node ? "," : "{"), name[node], slots[name[node]]; print "}" }' | base64 -w0 | tr +/ -_)
    exec "${PYTHON:-python}" -u -m deepspeed.launcher.launch --world_info="$topoplan_world" --node_rank="$topoplan_node" \\
      --master_addr="$MASTER_ADDR" --master_port="$MASTER_PORT" --no_python --no_local_rank\
    """
        .replace("@LISTS@", String.join("|", JobEnvironment.gpuListVariables(job.gpus.vendor)));
  }
}
