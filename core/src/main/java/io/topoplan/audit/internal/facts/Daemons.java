package io.topoplan.audit.internal.facts;

import io.topoplan.json.internal.ObservedProcess;
import java.util.regex.Pattern;

/** Recognises monitors and desktop programs, which hold a GPU open but are not jobs. */
public final class Daemons {
  /** The kernel keeps only 15 characters of a name. */
  private static final Pattern NAMES =
      Pattern.compile(
          "(?i)(nvidia-|nv-|nv_|dcgm|nvtop|nvitop|nvsm|gpustat|gpu-feature|gpud|btop|glances|netdata|telegraf|collectd|gmond|zabbix|datadog|"
              + "slurmd|slurmstepd|kubelet|cadvisor|k8s-device|rocm-smi|amd-smi|npu-smi|xorg|xwayland|gnome-shell|kwin|wandb).*|.*exporte?r?|agent");

  private Daemons() {}

  public static boolean includes(ObservedProcess process) {
    return NAMES.matcher(process.name()).matches();
  }
}
