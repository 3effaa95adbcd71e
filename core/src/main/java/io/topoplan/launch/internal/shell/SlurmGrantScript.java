package io.topoplan.launch.internal.shell;

import io.topoplan.launch.internal.env.RankVariables;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.Vendor;

/**
 * Shell lines that work out what srun's binding of GPUs to tasks leaves a rank, for the wrapper and
 * for {@code run} alike. They correct {@code $topoplan_granted} and {@code $topoplan_visible}.
 *
 * <p>{@code closest}, {@code single} and {@code none} name no GPU for a task, so the plan decides
 * if the task can reach all the step's. Otherwise {@code $topoplan_bound} is set, and the task
 * keeps its own.
 */
final class SlurmGrantScript {
  /**
   * Tries each GPU's device file in the order of the plan's indexes, since Slurm's may follow the
   * minors.
   */
  private static final String OF_NVIDIA =
      """
      # shellcheck disable=SC2013 # Each line is one number.
      for topoplan_name in $(sed -n 's/^Device Minor:[[:space:]]*//p' /proc/driver/nvidia/gpus/*/information 2>/dev/null); do
        topoplan_try "/dev/nvidia$topoplan_name"
      done
      """;

  private static final String LINES =
      """
      topoplan_bound='' topoplan_binding=''
      if [ -n "${SLURM_JOB_ID:-}" ] && [ -n "${SLURM_GPUS_ON_NODE:-}" ]; then
        # A cgroup that hides the other GPUs tells best which are the job's.
        topoplan_all=0 topoplan_count=0 topoplan_open='' topoplan_from_zero=''
        topoplan_try() {
          if [ -r "$1" ]; then
            topoplan_open=$topoplan_open,$topoplan_all topoplan_from_zero=$topoplan_from_zero,$topoplan_count
            topoplan_count=$((topoplan_count + 1))
          fi
          topoplan_all=$((topoplan_all + 1))
        }
      @DEVICES@
        [ "$topoplan_count" -eq "$topoplan_all" ] || topoplan_granted=${topoplan_open#,}
        case ${SLURMD_TRES_BIND:-} in *gpu:*) topoplan_binding=${SLURMD_TRES_BIND#*gpu:} ;; esac
        topoplan_binding=${topoplan_binding#verbose,}
        case $topoplan_binding,@INNER@,$topoplan_visible in
          ,*) ;;
          none*,all | closest*,,* | single*,,*)
            if [ "$topoplan_count" -eq "$SLURM_GPUS_ON_NODE" ]; then
              topoplan_granted=${topoplan_open#,} topoplan_visible=${topoplan_from_zero#,}
            elif [ "$topoplan_count" -eq "$topoplan_all" ] && topoplan_ask_slurm; then
              topoplan_granted=$topoplan_has topoplan_visible=$topoplan_has
            elif [ "$topoplan_visible" = all ]; then
              topoplan_fail "Slurm does not say which GPUs are this step's; leave out --gpu-bind=none"
            else
              topoplan_bound=yes
              case $topoplan_binding in closest*) topoplan_pick_closest ;; esac
            fi
            ;;
          none*) ;;
          *,,*)
            # shellcheck disable=SC2046 # One word for each GPU.
            topoplan_nth "$((SLURM_GPUS_ON_NODE - 1))" $(echo "$topoplan_visible" | tr , ' ') || topoplan_bound=yes
            ;;
        esac
      fi
      """;

  private static final String FUNCTIONS =
      """
      # Sets topoplan_has to the job's GPUs on this node, and succeeds if they are all this step's.
      topoplan_ask_slurm() {
        topoplan_has=$(scontrol -d show job "$SLURM_JOB_ID" 2>/dev/null | sed -n 's/^ *Nodes=\\([^ ]*\\) .*gpu[^(]*(IDX:\\([0-9,-]*\\)).*/\\1 \\2/p' |
          while read -r topoplan_name topoplan_rest; do
            ! scontrol show hostnames "$topoplan_name" | grep -qxF "${SLURMD_NODENAME:-}" || echo "$topoplan_rest"
          done | awk -v RS=, -F- -v wanted="$SLURM_GPUS_ON_NODE" '
            { for (gpu = $1 + 0; gpu <= $NF + 0; gpu++) list = list (found++ ? "," : "") gpu }
            END { if (found == wanted) print list }')
        [ -n "$topoplan_has" ]
      }
      # The tasks of a socket all see its GPUs. Each takes the one that its place among them gives.
      topoplan_pick_closest() {
        topoplan_has=$(echo "$topoplan_visible" | awk -F, -v masks="${SLURM_CPU_BIND_LIST:-}" -v task="$SLURM_LOCALID" -v gpus="$SLURM_GPUS_ON_NODE" '
          function home(mask,  cpu, digit, folder, id) {
            for (cpu = 0; sub(/0$/, "", mask); ) cpu += 4
            for (digit = index("123456789abcdef", tolower(substr(mask, length(mask)))); digit && digit % 2 == 0; digit /= 2) cpu++
            folder = "/sys/devices/system/cpu/cpu" cpu
            folder = gpus / NF > 2 ? "ls " folder " | grep ^node" : "cat " folder "/topology/physical_package_id"
            folder | getline id
            close(folder)
            return id
          }
          {
            known = split(masks, mask, ",") > task
            for (other = 0; other < task; other++) place += !known || home(mask[other + 1]) == home(mask[task + 1])
            print $(place % NF + 1)
          }')
        topoplan_visible=$topoplan_has
      }
      """;

  private SlurmGrantScript() {}

  static String lines(Vendor vendor) {
    String first = vendor.deviceFile(new DeviceMinor(0)).replaceFirst("0$", "");
    int offset = vendor == Vendor.AMD ? 128 : 0;
    String file = "\"" + first + "$((topoplan_all + " + offset + "))\"";
    String inOrder = "while [ -e " + file + " ]; do topoplan_try " + file + "; done\n";
    String devices =
        vendor == Vendor.NVIDIA
            ? OF_NVIDIA + "[ \"$topoplan_all\" -gt 0 ] ||\n" + inOrder.indent(2)
            : inOrder;
    return FUNCTIONS
        + LINES
            .replace("@DEVICES@\n", devices.indent(2))
            .replace("@INNER@", RankVariables.innerLauncherExpression());
  }
}
