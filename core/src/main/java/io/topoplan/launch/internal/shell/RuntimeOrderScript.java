package io.topoplan.launch.internal.shell;

/**
 * Shell lines that find a GPU's number on the running machine, where its runtime has an order of
 * its own.
 */
final class RuntimeOrderScript {
  /** HIP's list picks from ROCr's. Slurm sets both to the same numbers, and means them once. */
  static final String ROCM_LISTS =
      """
      topoplan_rest=${HIP_VISIBLE_DEVICES-${CUDA_VISIBLE_DEVICES-${GPU_DEVICE_ORDINAL-$topoplan_visible}}}
      if [ "$topoplan_visible" = all ]; then
        topoplan_visible=$topoplan_rest
      elif [ "$topoplan_rest" != "$topoplan_visible" ]; then
        topoplan_visible=$(echo "$topoplan_rest" | awk -F, -v outer="$topoplan_visible" '{
          count = split(outer, entry, ",")
          for (i = 1; i <= NF; i++) printf "%s%s", (i > 1 ? "," : ""), ($i !~ /^[0-9]+$/ ? $i : $i < count ? entry[$i + 1] : -1)
        }')
      fi
      """;

  /**
   * ROCm counts the nodes of its kernel driver, KFD, that the process may read. A partition is a
   * node.
   */
  static final String ROCM =
      """
      topoplan_agents=$(grep -sHE '^(simd_count|domain|location_id|unique_id) ' /sys/class/kfd/kfd/topology/nodes/*/properties | awk -F'[/: ]' '
        { value[$(NF - 3), $(NF - 1)] = $NF; if ($(NF - 3) > last) last = $(NF - 3) + 0 }
        END {
          for (node = 0; node <= last; node++)
            if (value[node, "simd_count"] > 0) print value[node, "domain"] * 8192 + int(value[node, "location_id"] / 8) "/" value[node, "unique_id"]
        }')
      # Takes what topoplan_add_gpu does, then a partition, the GPU's place in PCI order, and its address if that is known.
      topoplan_add_amd() {
        [ -n "$topoplan_agents" ] || { topoplan_add_gpu "$@"; return; }
        topoplan_has=$6
        [ -n "$6" ] || topoplan_nth "$5" /sys/bus/pci/drivers/amdgpu/*:*.* || topoplan_has=none
        topoplan_key=$(echo "${topoplan_has##*/}" | sed -n 's/^\\([0-9a-f]*\\):\\(..\\):\\(..\\)\\..$/0x\\1 * 8192 + 0x\\2 * 32 + 0x\\3/p')
        topoplan_name=0 topoplan_rest=$4
        for topoplan_has in $topoplan_agents; do
          if [ "${topoplan_has%/*}" = "$((${topoplan_key:--1}))" ] && [ "$((topoplan_rest -= 1))" -lt 0 ]; then
            case ,$topoplan_visible, in
              ,all, | *,"$topoplan_name",*) ;;
              *,"$(printf GPU-%016x "${topoplan_has#*/}" 2>/dev/null)",*) ;;
              *) topoplan_fail "the plan has GPU $1, which ROCm calls $topoplan_name, but the job has '$topoplan_visible'" ;;
            esac
            topoplan_devices=${topoplan_devices:+$topoplan_devices,}$topoplan_name
            return
          fi
          topoplan_name=$((topoplan_name + 1))
        done
        topoplan_fail "the plan has GPU $1, which ROCm does not find here"
      }
      """;

  /** In a container, Ascend counts from 0 the devices that were passed in. */
  static final String ASCEND =
      """
      topoplan_add_ascend() {
        topoplan_name=0 topoplan_has=
        for topoplan_rest in /dev/davinci[0-9]*; do
          [ -r "$topoplan_rest" ] || continue
          topoplan_has=yes
          [ "${topoplan_rest#/dev/davinci}" -ge "$1" ] || topoplan_name=$((topoplan_name + 1))
        done
        [ -n "$topoplan_has" ] || topoplan_name=$2
        [ -z "$topoplan_has" ] || [ -r "/dev/davinci$1" ] || topoplan_fail "the plan has NPU $1, which this job cannot open"
        topoplan_add_gpu "$1" "$topoplan_name" ''
      }
      """;

  private RuntimeOrderScript() {}
}
