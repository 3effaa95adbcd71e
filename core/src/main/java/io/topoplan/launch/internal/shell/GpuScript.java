package io.topoplan.launch.internal.shell;

import io.topoplan.internal.ShellWords;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.launch.internal.env.RuntimeGpu;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Locality;
import java.util.ArrayList;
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

  /** Slurm counts instances, so only the runtime's list tells whether one is the job's. */
  private static final String ADD_INSTANCE =
      """
      topoplan_add_instance() {
        case ,$topoplan_visible, in
          ,all, | *,"$1",*) topoplan_devices=$1 ;;
          *) topoplan_fail "the plan has $1, but CUDA_VISIBLE_DEVICES is '$topoplan_visible'" ;;
        esac
      }
      """;

  private static final String CHECK_ORDER =
      """
      case ${CUDA_DEVICE_ORDER:-PCI_BUS_ID},$topoplan_devices in
        PCI_BUS_ID,* | *,GPU-* | *,MIG-*) ;;
        *) topoplan_fail "the plan counts GPUs in PCI order, but CUDA_DEVICE_ORDER is $CUDA_DEVICE_ORDER" ;;
      esac
      """;

  private final JobBinding job;
  private final boolean nvidia;

  public GpuScript(JobBinding job) {
    this.job = job;
    this.nvidia = job.gpus.vendor == Vendor.NVIDIA && !job.gpus.isNone;
  }

  /**
   * Returns lines that find what the process was given. They need {@link BindingScript#FUNCTIONS}.
   */
  static String findGrant(Vendor vendor) {
    return "topoplan_granted=${SLURM_STEP_GPUS:-${SLURM_JOB_GPUS:-}}\n"
        + ("topoplan_visible=${" + JobEnvironment.visibilityVariable(vendor) + "-all}\n")
        + (vendor == Vendor.AMD ? RuntimeOrderScript.ROCM_LISTS : "")
        + "topoplan_visible=${topoplan_visible%%,-1*}\n"
        + SlurmGrantScript.lines(vendor);
  }

  /** Returns what must come before {@link #add}. It needs {@link BindingScript#FUNCTIONS}. */
  public String functions() {
    if (job.gpus.isNone) {
      return "";
    }
    String adder =
        switch (job.gpus.vendor) {
          case AMD -> RuntimeOrderScript.ROCM;
          case HUAWEI -> RuntimeOrderScript.ASCEND;
          default -> job.ranks.get(0).migUuid().isPresent() ? ADD_INSTANCE : "";
        };
    return findGrant(job.gpus.vendor)
        + FUNCTIONS.replace("@VISIBLE@", job.gpus.visibilityVariable())
        + adder;
  }

  /** Returns lines that start the command at once if Slurm has bound GPUs to the task. */
  String yieldToSlurm() {
    return job.gpus.isNone
        ? ""
        : """
        if [ -n "$topoplan_bound" ]; then
          echo "topoplan: Slurm gave each task its own GPUs, so local rank $topoplan_rank is left as it is" >&2
          topoplan_devices=$topoplan_visible
          export TOPOPLAN_DEVICE=0
        %s  exec "$@"
        fi
        """
            .formatted(exportList().indent(2));
  }

  /** Returns lines that put the GPUs which a rank is to see in {@code $topoplan_devices}. */
  public String add(RankBinding rank) {
    return rank.migUuid()
        .map(uuid -> "topoplan_add_instance " + ShellWords.quote(uuid) + "\n")
        .orElseGet(() -> add(rank.node(), rank.visible()));
  }

  public String add(Topology node, List<RuntimeGpu> devices) {
    return String.join("", addEach(node, devices));
  }

  /** Returns the line for each device. */
  List<String> addEach(Topology node, List<RuntimeGpu> devices) {
    boolean byUuid = devices.stream().allMatch(device -> job.gpus.uuid(device.gpu()).isPresent());
    List<GpuId> reachable = job.gpus.usable(node);
    List<String> lines = new ArrayList<>();
    for (RuntimeGpu device : devices) {
      Gpu gpu = node.gpu(device.gpu());
      String words =
          gpu.id().index()
              + " "
              + device.ordinal(node, reachable)
              + " "
              + ShellWords.quote(byUuid ? job.gpus.uuid(gpu.id()).orElseThrow() : "");
      lines.add(
          switch (job.gpus.vendor) {
            case HUAWEI -> "topoplan_add_ascend " + words + "\n";
            case AMD ->
                "topoplan_add_amd %s %s %s %s\n"
                    .formatted(
                        words,
                        device.partition(),
                        Locality.usableGpus(node, Vendor.AMD).indexOf(gpu.id()),
                        gpu.pci().map(PciAddress::toString).orElse("''"));
            default -> "topoplan_add_gpu " + words + "\n";
          });
    }
    return lines;
  }

  /** Returns lines that stop if GPUs are named by ordinal and CUDA does not count in PCI order. */
  public String checkOrder() {
    return nvidia ? CHECK_ORDER : "";
  }

  /** Returns lines that hand {@code $topoplan_devices} to the GPUs' runtime. */
  public String export() {
    return (job.gpus.isNone ? "" : exportList())
        + (nvidia ? "export CUDA_DEVICE_ORDER=\"${CUDA_DEVICE_ORDER:-PCI_BUS_ID}\"\n" : "");
  }

  private String exportList() {
    return unsetOtherLists(job.gpus.vendor)
        + "export "
        + job.gpus.visibilityVariable()
        + "=\"$topoplan_devices\"\n";
  }

  /** Returns a line that unsets the lists which a runtime would apply on top of ours. */
  private static String unsetOtherLists(Vendor vendor) {
    List<String> names = JobEnvironment.gpuListVariables(vendor);
    return names.size() == 1
        ? ""
        : "unset " + String.join(" ", names.subList(1, names.size())) + "\n";
  }
}
