package io.topoplan.launch;

import static java.util.stream.Collectors.joining;

import io.topoplan.internal.ShellWords;
import io.topoplan.launch.internal.JobEnvironment;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.plan.Rank;
import java.util.List;

/**
 * Shell lines that name a plan's GPUs as the running job knows them, or stop if they are not its.
 */
final class GpuScript {
  /**
   * Under ConstrainDevices Slurm renumbers the job's GPUs from 0, and only its own variables do
   * not. The driver shows question marks for a UUID until its GPU is first used.
   */
  private static final String FUNCTIONS =
      """
      topoplan_granted=${SLURM_STEP_GPUS:-${SLURM_JOB_GPUS:-}}
      topoplan_visible=${@VISIBLE@-all}
      topoplan_devices=
      # Takes a GPU's index on the node, its ordinal for the driver, and its UUID if that is known.
      topoplan_add_gpu() {
        topoplan_name=$2
        if [ -n "$topoplan_granted" ]; then
          topoplan_name=0 topoplan_rest=$topoplan_granted,
          until [ "${topoplan_rest%%,*}" = "$1" ]; do
            [ -n "$topoplan_rest" ] || topoplan_fail "the plan has GPU $1, but Slurm gave this job $topoplan_granted"
            topoplan_name=$((topoplan_name + 1)) topoplan_rest=${topoplan_rest#*,}
          done
          [ "$topoplan_visible" != "$topoplan_granted" ] || topoplan_name=$1
        fi
        case ,$topoplan_visible, in
          ,all, | *,"$topoplan_name",* | *,"${3:-none}",*) ;;
          *) topoplan_fail "the plan has GPU $1, but @VISIBLE@ is '$topoplan_visible'" ;;
        esac
        if [ -n "$3" ]; then
          grep -qs -e "$3" -e 'GPU-??' /proc/driver/nvidia/gpus/*/information
          [ $? -ne 1 ] || topoplan_fail "the GPUs have changed, so plan again: GPU $1 was $3, which is not here"
        fi
        topoplan_devices=${topoplan_devices:+$topoplan_devices,}${3:-$topoplan_name}
      }
      """;

  private static final String CHECK_ORDER =
      """
      case ${CUDA_DEVICE_ORDER:-PCI_BUS_ID},$topoplan_devices in
        PCI_BUS_ID,* | *,GPU-*) ;;
        *) topoplan_fail "the plan counts GPUs in PCI order, but CUDA_DEVICE_ORDER is $CUDA_DEVICE_ORDER" ;;
      esac
      """;

  private final Job job;
  private final boolean nvidia;

  GpuScript(Job job) {
    this.job = job;
    this.nvidia = job.gpus.vendor == Vendor.NVIDIA;
  }

  /** Returns what must come before {@link #add}. */
  String functions() {
    return FUNCTIONS.replace("@VISIBLE@", job.gpus.visibilityVariable());
  }

  /** Returns lines that put the GPUs which a rank is to see in {@code $topoplan_devices}. */
  String add(Rank rank) {
    return add(job.topologyOf(rank), job.gpus.visibleTo(rank));
  }

  String add(Topology node, List<GpuId> gpus) {
    boolean byUuid = gpus.stream().allMatch(gpu -> job.gpus.uuid(gpu).isPresent());
    return gpus.stream()
        .map(
            gpu ->
                "topoplan_add_gpu "
                    + gpu.index()
                    + " "
                    + JobEnvironment.ordinal(node, gpu, job.gpus.usable(node))
                    + " "
                    + ShellWords.quote(byUuid ? job.gpus.uuid(gpu).orElseThrow() : "")
                    + "\n")
        .collect(joining());
  }

  /** Returns lines that stop if the job's own numbers for its GPUs count in another order. */
  String checkOrder() {
    return nvidia ? CHECK_ORDER : "";
  }

  /** Returns lines that hand {@code $topoplan_devices} to the GPUs' runtime. */
  String export() {
    return "export "
        + job.gpus.visibilityVariable()
        + "=\"$topoplan_devices\"\n"
        + (nvidia ? "export CUDA_DEVICE_ORDER=\"${CUDA_DEVICE_ORDER:-PCI_BUS_ID}\"\n" : "");
  }
}
