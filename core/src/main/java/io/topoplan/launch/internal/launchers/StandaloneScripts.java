package io.topoplan.launch.internal.launchers;

import static com.google.common.base.Strings.lenientFormat;
import static java.util.stream.Collectors.joining;

import io.topoplan.internal.ShellWords;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.env.RankVariables;
import io.topoplan.launch.internal.shell.BindingScript;
import io.topoplan.launch.internal.shell.GpuScript;
import io.topoplan.launch.internal.shell.RankScript;
import io.topoplan.launch.internal.shell.Sh;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Scripts for machines with no launcher. Each starts the one rank that its first argument names,
 * and first checks that its GPUs, CPUs and memory nodes are among those that the caller has.
 */
public final class StandaloneScripts {
  /** Slurm's limits on devices and memory hold only inside its cgroup. */
  private static final String NOT_IN_SLURM =
      """
      [ -z "${SLURM_JOB_ID:-}" ] ||
        topoplan_fail "this would take the rank out of its Slurm job's cgroup; use the numactl script or the wrapper"
      """;

  /**
   * Picks a new cpuset's memory nodes. It inherits none: the plan's if bound, else the caller's.
   */
  private static final String NODES_OF_CPUSET =
      BindingScript.READ_NODES
          + """
          case $topoplan_memory in
            --membind=*) topoplan_nodes=${topoplan_memory#*=} topoplan_memory= ;;
            *) topoplan_nodes=$topoplan_given ;;
          esac
          """
          + BindingScript.CHECK_NODES
          + """
          if [ "$topoplan_nodes" = "$(cat /sys/devices/system/node/has_memory 2>/dev/null || echo 0)" ]; then topoplan_nodes=; fi
          """;

  private static final String VERIFY_NODES =
      """
      topoplan_read Mems_allowed_list
      [ -z "$topoplan_nodes" ] || topoplan_is_inside "$topoplan_has" "$topoplan_nodes" ||
        topoplan_fail "local rank $topoplan_rank may take memory from NUMA nodes $topoplan_has, not just $topoplan_nodes"
      """;

  private static final String JOIN_CGROUP =
      """
      topoplan_parent=${TOPOPLAN_CGROUP:-/sys/fs/cgroup/topoplan}
      [ -f "${topoplan_parent%/*}/cgroup.controllers" ] || topoplan_fail "${topoplan_parent%/*} is not a cgroup v2"
      # Removes the groups of ranks that have ended. The kernel keeps any that still has a process.
      for topoplan_group in "$topoplan_parent"/rank*.pid*.*; do
        topoplan_process=${topoplan_group##*.pid}
        [ -e "/proc/${topoplan_process%.*}" ] || rmdir "$topoplan_group" 2>/dev/null
      done
      {
        mkdir -p "$topoplan_parent" &&
          { grep -qw cpuset "$topoplan_parent/cgroup.controllers" || echo +cpuset >"$topoplan_parent/../cgroup.subtree_control"; } &&
          echo +cpuset >"$topoplan_parent/cgroup.subtree_control" &&
          topoplan_group=$(mktemp -d "$topoplan_parent/rank$topoplan_rank.pid$$.XXXXXX") &&
          chmod 755 "$topoplan_group" &&
          echo "$topoplan_cpus" >"$topoplan_group/cpuset.cpus" &&
          echo "$topoplan_nodes" >"$topoplan_group/cpuset.mems" &&
          echo $$ >"$topoplan_group/cgroup.procs"
      } || topoplan_fail "cannot set up a cgroup under $topoplan_parent"
      # A cpuset may ask for what its parent lacks, and silently gets something else.
      """;

  /** Checks a container's CPUs from outside: its image may lack a shell, and has an entry point. */
  private static final String WATCH_CONTAINER =
      """
      topoplan_files=$(mktemp -d) || exit
      (
        trap 'rm -r "$topoplan_files"' EXIT
        topoplan_has=
        while [ -z "$topoplan_has" ]; do
          topoplan_last=$(kill -0 $$ 2>/dev/null || echo yes)
          if [ -s "$topoplan_files/id" ]; then
            topoplan_id=$(cat "$topoplan_files/id")
            topoplan_has=$(docker exec "$topoplan_id" cat /proc/self/status 2>/dev/null | sed -n 's/^Cpus_allowed_list:[[:space:]]*//p')
            [ -n "$topoplan_has" ] || [ "$(docker inspect -f '{{.State.Running}}' "$topoplan_id" 2>/dev/null)" != true ] ||
              topoplan_has=$(docker inspect -f '{{.HostConfig.CpusetCpus}}' "$topoplan_id" | sed 's/^$/all/')
          fi
          [ -n "$topoplan_has" ] || [ -z "$topoplan_last" ] || exit
          [ -n "$topoplan_has" ] || sleep 0.2
        done
        [ "$topoplan_has" = "$topoplan_cpus" ] || {
          (topoplan_fail "the container was bound to CPUs $topoplan_has, not to the plan's $topoplan_cpus; stopping it")
          docker kill "$topoplan_id"
        }
      ) </dev/null >/dev/null &
      """;

  private final JobBinding job;
  private final List<RankBinding> ranks;
  private final GpuScript gpus;

  public StandaloneScripts(JobBinding job) {
    this.job = job;
    this.ranks = job.ranksOfEachHost("this script");
    this.gpus = new GpuScript(job);
  }

  /** Returns a script's start, which sets the rank's variables and checks its GPUs and CPUs. */
  private String start(String purpose, String arguments) {
    ranks.forEach(RankBinding::requireCpus);
    return Sh.start(purpose, "sh THIS RANK " + arguments, 2)
        + "topoplan_rank=$1\nshift\n"
        + RankScript.body(job, RankBinding::memoryOption)
        + BindingScript.CHECK_OWN_CPUS;
  }

  public String numactl() {
    return start("Starts one rank under numactl.", "COMMAND...")
        + inner(BindingScript.VERIFY + BindingScript.EXEC_COMMAND)
        + "exec numactl --physcpubind=\"$topoplan_cpus\" -- sh -c \"$topoplan_script\" topoplan"
        + " \"$@\"\n";
  }

  /** Returns lines that define {@code $topoplan_script}, which gives a new shell the binding. */
  private static String inner(String lines) {
    return Sh.assign("topoplan_script", Sh.FAIL + BindingScript.FUNCTIONS + lines)
        + """
        topoplan_script="topoplan_rank=$topoplan_rank topoplan_cpus=$topoplan_cpus topoplan_memory=$topoplan_memory topoplan_nodes=${topoplan_nodes:-}
        $topoplan_script"
        """;
  }

  public String cgroup() {
    return start(
            "Starts one rank in a new cgroup v2 cpuset, under TOPOPLAN_CGROUP. Needs the right\n"
                + "to write there, as root has.",
            "COMMAND...")
        + NOT_IN_SLURM
        + NODES_OF_CPUSET
        + JOIN_CGROUP
        + BindingScript.VERIFY
        + VERIFY_NODES
        + BindingScript.EXEC_COMMAND;
  }

  public String systemd() {
    boolean devices = ranks.stream().allMatch(rank -> new DeviceAccess(job, rank).knowsFiles());
    // Later releases of systemd-run expand ${...} in arguments, so the script is not passed as one.
    String command = "-- sh -c \"eval \\\"\\$topoplan_script\\\"\" topoplan \"$@\"\n";
    Function<RankBinding, String> lines =
        rank ->
            (devices
                    ? Sh.exports(
                        job.gpus.variables(rank, new DeviceAccess(job, rank).reachableInUnit()),
                        Map.of())
                    : "")
                + "exec systemd-run --scope --quiet -p \"AllowedCPUs=$topoplan_cpus\" \\\n"
                + "  ${topoplan_nodes:+-p \"AllowedMemoryNodes=$topoplan_nodes\"} \\\n  "
                + (devices ? deviceProperties(rank) : "")
                + command;
    return start(
            "Starts one rank in a systemd scope."
                + (devices
                    ? ""
                    : "\nDeviceAllow is left out, since the device minors were not read."),
            "COMMAND...")
        + NOT_IN_SLURM
        + NODES_OF_CPUSET
        + inner(
            "unset topoplan_script\n"
                + BindingScript.VERIFY
                + VERIFY_NODES
                + BindingScript.EXEC_COMMAND)
        + "export topoplan_script\n"
        + Sh.forEachRank(ranks, lines, "topoplan_fail");
  }

  private String deviceProperties(RankBinding rank) {
    return new DeviceAccess(job, rank)
        .unitProperties().stream()
            .map(property -> "-p " + ShellWords.quote(property) + " \\\n  ")
            .collect(joining());
  }

  public String docker() {
    return start(
            "Starts one rank in a Docker container, and stops that if its binding did not take.",
            "[DOCKER OPTION]... IMAGE [COMMAND...]")
        + NODES_OF_CPUSET
        + WATCH_CONTAINER
        + Sh.forEachRank(ranks, this::dockerRun, "topoplan_fail");
  }

  /**
   * Returns docker's options for a rank's GPUs, and for the RDMA devices that its variables name.
   */
  private static String dockerDevices(DeviceAccess access) {
    List<String> options = new ArrayList<>();
    if (!access.toolkitNames().isEmpty()) {
      options.add(
          "--gpus "
              + ShellWords.quote("\"device=" + String.join(",", access.toolkitNames()) + "\""));
    }
    access.containerFiles().forEach(file -> options.add("--device " + file));
    if (access.namesRdmaPorts()) {
      options.add("--ulimit memlock=-1");
    }
    return String.join(" ", options);
  }

  private String dockerRun(RankBinding rank) {
    DeviceAccess access = new DeviceAccess(job, rank);
    String variables =
        String.join(" -e ", job.environment(rank, access.reachableInContainer()).keySet());
    return Sh.exports(job.gpus.variables(rank, access.reachableInContainer()), Map.of())
        + lenientFormat(
            """
            exec docker run --cidfile "$topoplan_files/id" --cpuset-cpus=%s ${topoplan_nodes:+"--cpuset-mems=$topoplan_nodes"} \\
              %s \\
              -e %s "$@"
            """,
            rank.requireCpus(), dockerDevices(access), variables);
  }

  /** Returns lines to be sourced. Their checks run in a subshell, so as not to end the user's. */
  public String environment() {
    String check =
        Sh.FAIL
            + gpus.functions()
            + Sh.forEachRank(ranks, gpus::add, "topoplan_fail")
            + gpus.checkOrder()
            + "echo \"${topoplan_devices:-}\"\n";
    return lenientFormat(
            """
            # shellcheck shell=sh disable=SC2030,SC2031,SC2034
            # Sets one rank's environment, and binds nothing. If the plan's GPUs are not the job's, it
            # sets nothing and returns 2. Written by topoplan. Usage: . ./THIS && COMMAND
            %stopoplan_rank=%s
            topoplan_find_gpus() (
            %s)
            topoplan_devices=$(topoplan_find_gpus) || return 2
            """,
            BindingScript.FUNCTIONS, RankVariables.shellExpression("0"), check.indent(2))
        + BindingScript.FIND_TORCHRUN
        + gpus.export()
        + Sh.forEachRank(ranks, RankScript::exports, ":");
  }
}
