#!/bin/sh
# Checks a job from the inside, against the kernel and the driver. README.txt has the commands.
#
# usage: check_job.sh COUNT numa|package [nvlink]
# It fails unless the job can open COUNT GPUs, has a core on each one's NUMA node or package, and
# with "nvlink" has them joined by NVLink.
set -eu
count=$1 level=$2 link=${3:-}
status=0

fail() {
  echo "FAILED: $1"
  status=1
}

# Prints the sysfs folder of each GPU that the job can open.
gpus() {
  if command -v nvidia-smi >/dev/null; then
    nvidia-smi --query-gpu=pci.bus_id --format=csv,noheader | tr A-F a-f |
      sed -n 's|^0*\(....:..:..\..\)$|/sys/bus/pci/devices/\1|p'
  else
    for file in /dev/dri/renderD*; do
      if (: <"$file") 2>/dev/null; then echo "/sys/class/drm/${file##*/}/device"; fi
    done
  fi
}

# Prints each CPU of a list such as 0-3,8.
expand() {
  echo "$1" | tr , '\n' | while IFS=- read -r first last; do seq "$first" "${last:-$first}"; done
}

own=$(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status)
seen=0
for gpu in $(gpus); do
  seen=$((seen + 1))
  near=$(cat "$gpu/local_cpulist")
  [ "$level" = numa ] || near=$(cat "/sys/devices/system/cpu/cpu${near%%[-,]*}/topology/core_siblings_list")
  [ -n "$({ expand "$own" && expand "$near"; } | sort | uniq -d)" ] ||
    fail "the job has CPUs $own, and the GPU $gpu is beside $near"
done
[ "$seen" = "$count" ] || fail "the job can open $seen GPUs, not $count"
[ -z "$link" ] || nvidia-smi topo -m | grep -q '^GPU.*NV[0-9]' || fail "no NVLink joins the job's GPUs"
[ "$status" != 0 ] || echo "ok: $count GPU(s), CPUs $own"
exit "$status"
