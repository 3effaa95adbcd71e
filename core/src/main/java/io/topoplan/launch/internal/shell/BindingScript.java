package io.topoplan.launch.internal.shell;

import static java.util.stream.Collectors.joining;

import io.topoplan.internal.ShellWords;
import io.topoplan.launch.internal.env.RankVariables;
import io.topoplan.model.CpuSet;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The end of a rank's script: it binds within the CPUs and memory that the job was given, reads the
 * binding back, and execs the command.
 */
public final class BindingScript {
  public static final String FUNCTIONS =
      """
      # Sets topoplan_has to a field of a process's status, by default this one's.
      topoplan_read() {
        topoplan_has=
        while read -r topoplan_key topoplan_value; do
          [ "$topoplan_key" != "$1:" ] || topoplan_has=$topoplan_value
        done <"/proc/${2:-$$}/status"
      }
      # Sets topoplan_has to the word at a position, from 0, among its further arguments. Fails if there is none.
      topoplan_nth() {
        [ "$1" -lt $(($# - 1)) ] 2>/dev/null && shift "$1" && topoplan_has=$2
      }
      # Succeeds if all of one list of ranges, such as 0-3,8, is in another.
      topoplan_is_inside() {
        topoplan_wanted=$1,
        while [ -n "${topoplan_wanted#,}" ]; do
          topoplan_range=${topoplan_wanted%%,*} topoplan_wanted=${topoplan_wanted#*,} topoplan_rest=$2,
          while topoplan_own=${topoplan_rest%%,*}; do
            [ -n "$topoplan_own" ] || return 1
            if [ "${topoplan_own%-*}" -le "${topoplan_range%-*}" ] && [ "${topoplan_range#*-}" -le "${topoplan_own#*-}" ]; then break; fi
            topoplan_rest=${topoplan_rest#*,}
          done
        done
      }
      """;

  /**
   * Finds the torchrun above a worker. Its CPUs are the job's, and unless its own environment has
   * {@code OMP_NUM_THREADS}, the 1 that the worker has is torchrun's and not the user's.
   */
  public static final String FIND_TORCHRUN =
      """
      topoplan_torchrun=
      if [ -n "${TORCHELASTIC_RUN_ID:-}" ]; then
        topoplan_has=$PPID
        while grep -qsz ^TORCHELASTIC_RUN_ID= "/proc/$topoplan_has/environ"; do topoplan_read PPid "$topoplan_has"; done
        if [ -r "/proc/$topoplan_has/environ" ]; then
          topoplan_torchrun=$topoplan_has
          [ "${OMP_NUM_THREADS:-}" != 1 ] || grep -qz ^OMP_NUM_THREADS= "/proc/$topoplan_has/environ" || unset OMP_NUM_THREADS
        fi
      fi
      """;

  /** Stops unless the plan's CPUs are among those that the shell has now. */
  public static final String CHECK_OWN_CPUS =
      """
      topoplan_read Cpus_allowed_list
      topoplan_is_inside "$topoplan_cpus" "$topoplan_has" ||
        topoplan_fail "the plan's CPUs $topoplan_cpus are not the job's, which has $topoplan_has"
      """;

  /**
   * Stops unless the plan's CPUs are among the job's. A launcher may have pinned the rank to some
   * of those, so its daemon is asked, which has them all. But Slurm's daemon has other jobs' CPUs
   * too. Under Slurm, the rank may therefore leave its own CPUs only if the job has all that the
   * kernel would allow, through a cpuset or a whole node.
   */
  private static final String CHECK_JOB_CPUS =
      """
      topoplan_read Cpus_allowed_list "$topoplan_torchrun"
      topoplan_allowed=$topoplan_has topoplan_process=$PPID
      while [ -r "/proc/$topoplan_process/status" ]; do
        topoplan_read Name "$topoplan_process"
        case $topoplan_has in
          slurmstepd)
            read -r topoplan_has </sys/devices/system/cpu/online
            if [ "$(OMP_NUM_THREADS='' OMP_THREAD_LIMIT='' taskset -c "$topoplan_has" nproc)" -le "${SLURM_CPUS_ON_NODE:-0}" ] 2>/dev/null; then
              topoplan_allowed=$topoplan_has
            fi
            break
            ;;
          @DAEMONS@)
            topoplan_read Cpus_allowed_list "$topoplan_process"
            topoplan_allowed=$topoplan_has
            break
            ;;
        esac
        topoplan_read PPid "$topoplan_process"
        topoplan_process=$topoplan_has
      done
      topoplan_is_inside "$topoplan_cpus" "$topoplan_allowed" ||
        topoplan_fail "the plan's CPUs $topoplan_cpus are not the job's, which has $topoplan_allowed"
      """
          .replace(
              "@DAEMONS@",
              RankVariables.DAEMONS.stream()
                  .filter(name -> !name.equals("slurmstepd"))
                  .collect(joining(" | ")));

  private static final String BIND =
      """
      if [ -n "$topoplan_cpus" ]; then
        command -v taskset >/dev/null || topoplan_fail 'taskset, from util-linux, is needed to bind CPUs'
        taskset -pc "$topoplan_cpus" $$ >/dev/null 2>&1
        # The kernel silently drops the CPUs that the cpuset does not allow.
        topoplan_read Cpus_allowed_list
        [ "$topoplan_has" = "$topoplan_cpus" ] ||
          topoplan_fail "the plan's CPUs $topoplan_cpus are not the job's: the kernel allowed $topoplan_has"
      fi
      """;

  public static final String VERIFY =
      """
      topoplan_read Cpus_allowed_list
      [ "$topoplan_has" = "$topoplan_cpus" ] ||
        topoplan_fail "local rank $topoplan_rank was bound to CPUs $topoplan_has, not to the plan's $topoplan_cpus; are those the job's?"
      """;

  /** Sets {@code $topoplan_given} to the nodes of the job's bind policy, or else of its cpuset. */
  public static final String READ_NODES =
      """
      topoplan_read Mems_allowed_list
      topoplan_given=${topoplan_has:-0} topoplan_policy=default
      [ ! -r /proc/$$/numa_maps ] || read -r _ topoplan_policy _ </proc/$$/numa_maps || topoplan_policy=default
      case $topoplan_policy in bind*) topoplan_given=${topoplan_policy##*:} ;; esac
      """;

  /** Stops unless the nodes in {@code $topoplan_nodes} are among {@link #READ_NODES}'. */
  public static final String CHECK_NODES =
      """
      topoplan_is_inside "$topoplan_nodes" "$topoplan_given" ||
        topoplan_fail "cannot bind memory: the plan's NUMA nodes $topoplan_nodes are not the job's, which has $topoplan_given"
      """;

  /**
   * Applies the memory policy and execs the command. A bound rank takes memory from its own node
   * first anyway, so a preference can do without numactl, and yields to any policy that the job was
   * started with.
   */
  public static final String EXEC_COMMAND =
      READ_NODES
          + """
          # MVAPICH would bind the rank again.
          [ -z "$topoplan_cpus" ] || export MV2_ENABLE_AFFINITY="${MV2_ENABLE_AFFINITY-0}" MVP_ENABLE_AFFINITY="${MVP_ENABLE_AFFINITY-0}"
          command -v "$1" >/dev/null || topoplan_memory= # So that the shell, not numactl, reports it.
          case $topoplan_memory in
            --membind=*)
              topoplan_nodes=${topoplan_memory#*=}
          """
          + CHECK_NODES.indent(4)
          + """
              numactl "$topoplan_memory" true >/dev/null 2>&1 ||
                topoplan_fail "cannot bind memory: numactl is missing, or $topoplan_memory is not allowed here"
              exec numactl "$topoplan_memory" -- "$@"
              ;;
            ?*)
              # Containers often forbid memory policies, and a cpuset may lack the node.
              if [ "$topoplan_policy" = default ] && numactl "$topoplan_memory" true >/dev/null 2>&1; then
                exec numactl "$topoplan_memory" -- "$@"
              fi
              ;;
          esac
          exec "$@"
          """;

  private BindingScript() {}

  /** Returns the assignments that the other pieces read. */
  public static String variables(Optional<CpuSet> cpus, String memoryOption) {
    return "topoplan_cpus="
        + ShellWords.quote(cpus.map(CpuSet::toString).orElse(""))
        + " topoplan_memory="
        + ShellWords.quote(memoryOption)
        + "\n";
  }

  /** Returns lines that check that the CPUs are the job's, and bind: for a plan made in advance. */
  public static String checkAndBind() {
    return CHECK_JOB_CPUS + BIND + EXEC_COMMAND;
  }

  /** Returns lines that bind and then print the report, if any: for a plan made inside the job. */
  public static String bind(@Nullable String report) {
    String print =
        report == null ? "" : "printf 'topoplan: %s\\n' " + ShellWords.quote(report) + " >&2\n";
    return FUNCTIONS + BIND + print + EXEC_COMMAND;
  }

  /** Returns lines that check a launcher's binding, which may fail silently or exceed the job. */
  static String verify() {
    return VERIFY + CHECK_JOB_CPUS + EXEC_COMMAND;
  }
}
