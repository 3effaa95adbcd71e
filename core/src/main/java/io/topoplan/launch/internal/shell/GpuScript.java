package io.topoplan.launch.internal.shell;

import static java.util.stream.Collectors.joining;

import io.topoplan.internal.ShellWords;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import java.util.List;

/** Shell lines that translate a plan's GPUs to the running job's names, or stop if it lacks one. */
public final class GpuScript {
  /**
   * Defines {@code topoplan_add_gpu}. Under ConstrainDevices the job's GPUs are renumbered from 0,
   * except in Slurm's own variables. The driver shows question marks for a UUID until its GPU is
   * first used.
   */
  private static final String FUNCTIONS =
      """
      topoplan_granted=${SLURM_STEP_GPUS:-${SLURM_JOB_GPUS:-}}
      topoplan_visible=@GRANT@
      topoplan_visible=${topoplan_visible%%,-1*}
      topoplan_devices=
      # Finds out whether the numbers in that list can be the node's, and whether they can be the job's own.
      topoplan_count=0 topoplan_rest=$topoplan_granted,
      while [ -n "$topoplan_rest" ]; do topoplan_count=$((topoplan_count + 1)) topoplan_rest=${topoplan_rest#*,}; done
      topoplan_of_node=yes topoplan_of_job=yes topoplan_rest=$topoplan_visible,
      while [ -n "$topoplan_granted" ] && [ -n "$topoplan_rest" ]; do
        topoplan_name=${topoplan_rest%%,*} topoplan_rest=${topoplan_rest#*,}
        case $topoplan_name in '' | *[!0-9]*) continue ;; esac
        case ,$topoplan_granted, in *,"$topoplan_name",*) ;; *) topoplan_of_node= ;; esac
        [ "$topoplan_name" -lt "$topoplan_count" ] || topoplan_of_job=
      done
      # Takes a GPU's index on the node, its ordinal for the driver, and its UUID if that is known.
      topoplan_add_gpu() {
        topoplan_name=$2
        if [ -n "$topoplan_granted" ]; then
          topoplan_name=0 topoplan_rest=$topoplan_granted,
          until [ "${topoplan_rest%%,*}" = "$1" ]; do
            [ -n "$topoplan_rest" ] || topoplan_fail "the plan has GPU $1, but Slurm gave this job $topoplan_granted"
            topoplan_name=$((topoplan_name + 1)) topoplan_rest=${topoplan_rest#*,}
          done
          case $topoplan_of_node,$topoplan_of_job,${3:+uuid},$topoplan_visible in
            yes,,*) topoplan_name=$1 ;;
            *,uuid,all | *,uuid,GPU-*) ;;
            yes,yes,*)
              [ "$topoplan_name" = "$1" ] ||
                topoplan_fail "cannot tell how this job numbers its GPUs $topoplan_granted; leave @VISIBLE@ as Slurm sets it"
              ;;
          esac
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

  private static final String CHECK_SAME_LIST =
      """
      [ "${@OTHER@-$topoplan_visible}" = "$topoplan_visible" ] ||
        topoplan_fail '@OTHER@ differs from another list of GPUs; set only @VISIBLE@'
      """;

  private static final String CHECK_ORDER =
      """
      case ${CUDA_DEVICE_ORDER:-PCI_BUS_ID},$topoplan_devices in
        PCI_BUS_ID,* | *,GPU-*) ;;
        *) topoplan_fail "the plan counts GPUs in PCI order, but CUDA_DEVICE_ORDER is $CUDA_DEVICE_ORDER" ;;
      esac
      """;

  private final JobBinding job;
  private final boolean nvidia;

  public GpuScript(JobBinding job) {
    this.job = job;
    this.nvidia = job.gpus.vendor == Vendor.NVIDIA;
  }

  /** Returns what must come before {@link #add}. */
  public String functions() {
    List<String> names = JobEnvironment.gpuListVariables(job.gpus.vendor);
    String firstSet = "${" + String.join("-${", names) + "-all" + "}".repeat(names.size());
    String sameLists =
        names.stream()
            .skip(1)
            .map(name -> CHECK_SAME_LIST.replace("@OTHER@", name))
            .collect(joining());
    return FUNCTIONS
        .replace("@GRANT@\n", firstSet + "\n" + sameLists)
        .replace("@VISIBLE@", names.get(0));
  }

  /** Returns lines that put the GPUs which a rank is to see in {@code $topoplan_devices}. */
  public String add(RankBinding rank) {
    return add(rank.node(), rank.visibleGpus());
  }

  public String add(Topology node, List<GpuId> gpus) {
    boolean byUuid = gpus.stream().allMatch(gpu -> job.gpus.uuid(gpu).isPresent());
    StringBuilder lines = new StringBuilder();
    for (GpuId gpu : gpus) {
      int ordinal = JobEnvironment.ordinal(node, gpu, job.gpus.usable(node));
      String uuid = ShellWords.quote(byUuid ? job.gpus.uuid(gpu).orElseThrow() : "");
      lines.append("topoplan_add_gpu " + gpu.index() + " " + ordinal + " " + uuid + "\n");
    }
    return lines.toString();
  }

  /** Returns lines that stop if GPUs are named by ordinal and CUDA does not count in PCI order. */
  public String checkOrder() {
    return nvidia ? CHECK_ORDER : "";
  }

  /** Returns lines that hand {@code $topoplan_devices} to the GPUs' runtime. */
  public String export() {
    return unsetOtherLists(job.gpus.vendor)
        + ("export " + job.gpus.visibilityVariable() + "=\"$topoplan_devices\"\n")
        + (nvidia ? "export CUDA_DEVICE_ORDER=\"${CUDA_DEVICE_ORDER:-PCI_BUS_ID}\"\n" : "");
  }

  /** Returns a line that unsets the lists which a runtime would apply on top of ours. */
  public static String unsetOtherLists(Vendor vendor) {
    List<String> names = JobEnvironment.gpuListVariables(vendor);
    return names.size() == 1
        ? ""
        : "unset " + String.join(" ", names.subList(1, names.size())) + "\n";
  }
}
