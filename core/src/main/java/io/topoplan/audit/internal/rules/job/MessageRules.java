package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.NcclLog;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.facts.Symptom;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;

/** Rules that fire on a message which names its own cause. */
public final class MessageRules {
  private record Advice(String text, String advice, String line) {}

  private static final Map<Symptom, Advice> ADVICE = new EnumMap<>(Symptom.class);

  static {
    forGpus();
    forHosts();
    forNetworks();
  }

  private MessageRules() {}

  private static void add(Symptom symptom, String text, String advice, String line) {
    ADVICE.put(symptom, new Advice(text, advice, line));
  }

  private static void forGpus() {
    add(
        Symptom.STUB_DRIVER,
        "NCCL's calls reach a stub and not the CUDA driver. Placement is not the cause.",
        "See whether a stubs folder is on the library path, and take it off. If none is, suspect"
            + " how the NCCL package was built, and try NVIDIA's own.",
        "{ echo \"$LD_LIBRARY_PATH\" | tr : '\\n'; /sbin/ldconfig -p; } | grep stubs");
    add(
        Symptom.DRIVER_TOO_OLD,
        "The driver does not fit the CUDA that NCCL was built for.",
        "Upgrade the driver and reboot, or use a build of NCCL for a CUDA no newer than this"
            + " shows:",
        "nvidia-smi | grep 'CUDA Version'");
    add(
        Symptom.DRIVER_HALF_UPGRADED,
        "The driver's libraries were upgraded, and its old kernel module is still loaded.",
        "Drain the node, and then:",
        "reboot");
    add(
        Symptom.NO_KERNEL_FOR_GPU,
        "This build of NCCL has no code that the GPU can run.",
        "Use a newer build, or one for this architecture:",
        "nvidia-smi --query-gpu=name,compute_cap --format=csv");
    add(
        Symptom.GPU_MEMORY_FULL,
        "The GPU has no memory left for NCCL's buffers.",
        "Leave it some, as by a smaller batch or cache, and see that no other process is on the"
            + " GPU:",
        "nvidia-smi --query-compute-apps=gpu_bus_id,pid,used_memory --format=csv");
    add(
        Symptom.GPU_FAILED,
        "A GPU or one of its NVLinks has failed.",
        "Drain the node, and see which error the driver logged:",
        "dmesg | grep -i xid");
    add(
        Symptom.NVLINK_WITHOUT_P2P,
        "GPUs that NVLink joins have no P2P, most likely through a fault of the hardware.",
        "Reset the GPUs or reboot, and then reseat them or their bridge. NCCL_IGNORE_DISABLED_P2P=1"
            + " only hides it. These show which pairs and links:",
        "nvidia-smi topo -p2p n; nvidia-smi nvlink --status");
    add(
        Symptom.NO_PEER_ACCESS,
        "NCCL chose P2P, but the driver refused it.",
        "See that ranks can see each other's GPUs, and that ACS and the IOMMU are off. On AMD, try"
            + " HSA_ENABLE_IPC_MODE_LEGACY=0. Until then, at some cost:",
        "export NCCL_P2P_DISABLE=1");
    add(
        Symptom.NVSWITCH_NOT_READY,
        "The NVSwitch fabric is not ready for NCCL.",
        "The fabric manager must run, in the driver's version. Stop it, reset the GPUs, and start"
            + " it again. NCCL_NVLS_ENABLE=0 may get by until then, at some cost.",
        "systemctl status nvidia-fabricmanager; nvidia-smi -q | grep -A4 Fabric");
    add(
        Symptom.IMEX_NOT_READY,
        "NVLink joins the hosts, but they cannot share memory over it.",
        "nvidia-imex must run on each host, and the job must have a channel:",
        "nvidia-imex-ctl -N; ls /dev/nvidia-caps-imex-channels");
  }

  private static void forHosts() {
    add(
        Symptom.WRONG_RESULTS,
        "nccl-tests found wrong values, so data is corrupted on its way.",
        "The usual cause is ACS or the IOMMU under P2P or GPUDirect; see `topoplan audit --lspci`."
            + " If the values are right with this, that is it. If not, suspect a GPU:",
        "export NCCL_P2P_DISABLE=1 NCCL_NET_GDR_LEVEL=LOC");
    add(
        Symptom.RANKS_DISAGREE,
        "Two ranks expect different messages.",
        "They call different collectives, or differ in NCCL's version or variables. Compare this"
            + " between the hosts:",
        "env | grep ^NCCL_ | sort");
    add(
        Symptom.IOMMU_TRANSLATES,
        "iommu=pt is missing from the kernel's command line, so transfers between GPUs can hang.",
        "Add it to GRUB_CMDLINE_LINUX in /etc/default/grub, update GRUB and reboot. Then this"
            + " prints it:",
        "grep -o iommu=pt /proc/cmdline");
    add(
        Symptom.NUMA_BALANCING,
        "The kernel moves pages between NUMA nodes, which makes RCCL's speed vary.",
        "As root, and for good in /etc/sysctl.d:",
        "sysctl kernel.numa_balancing=0");
    add(
        Symptom.NO_FINE_GRAIN_MEMORY,
        "RCCL lacks fine-grained memory over PCIe, so it can be slow or hang.",
        "Before the job starts:",
        "export HSA_FORCE_FINE_GRAIN_PCIE=1");
    add(
        Symptom.SHARED_MEMORY_FULL,
        "/dev/shm has too little room for NCCL.",
        "On Kubernetes, mount an emptyDir with medium: Memory there. On a host, look for leftovers"
            + " with df /dev/shm. With Docker:",
        "docker run --shm-size=1g ...");
    add(
        Symptom.SHARED_MEMORY_GONE,
        "A rank cannot open the shared memory that its peer made.",
        "In a container without NUMA support, set NCCL_CUMEM_HOST_ENABLE=0. The ranks of a host"
            + " need one /dev/shm, as with docker run --ipc=host. systemd empties it when the user"
            + " logs out, unless /etc/systemd/logind.conf has:",
        "RemoveIPC=no");
    add(
        Symptom.LOCKED_MEMORY_FULL,
        "RDMA cannot register memory, most likely because too little may be locked.",
        "Raise memlock in /etc/security/limits.conf. Docker needs --ulimit memlock=-1; Slurm needs"
            + " LimitMEMLOCK=infinity in slurmd's unit, and PropagateResourceLimitsExcept=MEMLOCK."
            + " In the job:",
        "ulimit -l unlimited");
  }

  private static void forNetworks() {
    add(
        Symptom.PLUGIN_WITHOUT_GPUDIRECT,
        "The OFI plugin finds no GPUDirect RDMA, which this kind of machine has.",
        "libfabric must have been built for CUDA, and on EFA the kernel needs efa_nv_peermem. These"
            + " show both:",
        "fi_info -c FI_HMEM; lsmod | grep peermem");
    add(
        Symptom.GPU_MEMORY_NOT_REGISTERED,
        "The NIC's driver refuses GPU memory, so GPUDirect RDMA fails.",
        "The module must have been built after the RDMA drivers were installed. Reinstall the GPU"
            + " driver if not, and load it anew:",
        "modprobe -r nvidia-peermem; modprobe nvidia-peermem");
    add(
        Symptom.RDMA_UNREACHABLE,
        "An RDMA connection cannot be set up: the ports do not reach each other.",
        "Name only the ports of one fabric in NCCL_IB_HCA. On RoCE, unset NCCL_IB_GID_INDEX, or set"
            + " it to a RoCE v2 address that this lists:",
        "ibv_devinfo -v | grep -E 'hca_id|state|link_layer|GID\\['");
    add(
        Symptom.RDMA_TRANSFER_FAILED,
        "An RDMA transfer failed.",
        "Status 12 means that the peer did not answer: its process ended, a link is down, or the"
            + " ports are on different fabrics or, on RoCE, NCCL_IB_GID_INDEX is wrong. Status 4 or"
            + " 10 points to ACS or the IOMMU. Status 5 only follows another error. On both hosts:",
        "ibstat; dmesg | grep -iE 'mlx5|dmar|amd-vi'");
    add(
        Symptom.UNEQUAL_NIC_COUNTS,
        "The hosts have different numbers of NICs that are up.",
        "Find the port that is down, or name the same NICs everywhere in NCCL_IB_HCA. On each"
            + " host:",
        "ibv_devinfo | grep -E 'hca_id|state'");
    add(
        Symptom.NETWORK_NOT_FOUND,
        "NCCL cannot start the network that it was told to use.",
        "Put that network's plugin on LD_LIBRARY_PATH and its devices in the container, or let NCCL"
            + " choose:",
        "unset NCCL_NET");
    add(
        Symptom.NO_INTERFACE,
        "NCCL finds no network interface to start over.",
        "NCCL_SOCKET_IFNAME must name one that each host has, or be unset. This lists them:",
        "ip -brief address");
    add(
        Symptom.PEER_UNREACHABLE,
        "A rank cannot connect to another.",
        "If that rank has ended, the cause is in its output. If not, open the firewall between the"
            + " hosts, and name an interface that joins them all:",
        "export NCCL_SOCKET_IFNAME=INTERFACE");
  }

  /** Returns the rule that fires on any of these symptoms. */
  public static BiConsumer<Evidence, Verdict> on(Symptom... symptoms) {
    return (evidence, verdict) -> {
      verdict.checks(evidence.log().showsSetUp());
      for (Symptom symptom : symptoms) {
        report(evidence, symptom, verdict);
      }
    };
  }

  /** Fires for each host that has a symptom. */
  static void report(Evidence evidence, Symptom symptom, Verdict verdict) {
    Advice advice = Objects.requireNonNull(ADVICE.get(symptom));
    String fix = Fix.of(advice.advice(), advice.line());
    evidence
        .log()
        .forEach(
            symptom,
            (host, line) -> verdict.fire(advice.text(), fix).of(host.subject()).quoting(line));
  }

  /** Finds the warnings that name no cause, or one that no other rule knows. */
  public static void ncclWarning(Evidence evidence, Verdict verdict) {
    NcclLog log = evidence.log();
    verdict.checks(log.showsSetUp());
    for (NcclLog.Warning warning : log.unknownWarnings()) {
      verdict
          .fire(
              "NCCL gave a warning that topoplan has no rule for.",
              "The earliest warning of all ranks is the likeliest cause. For more around it:",
              "export NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,NET,GRAPH,ENV")
          .of(Subject.hosts(warning.hosts()))
          .quoting(warning.line());
    }
    boolean explained =
        !log.unknownWarnings().isEmpty()
            || !log.duplicates().isEmpty()
            || log.has(Symptom.HIDDEN_PEER)
            || ADVICE.keySet().stream().anyMatch(log::has);
    for (Symptom symptom :
        explained ? List.<Symptom>of() : List.of(Symptom.PEER_EXITED, Symptom.JOB_FAILED)) {
      log.forEach(
          symptom,
          (host, line) ->
              verdict
                  .fire(
                      "The job failed in NCCL, and these lines do not give the cause.",
                      "It is most likely in the output of the rank that stopped first, or in its"
                          + " host's dmesg. Audit the logs of all ranks, made with:",
                      "export NCCL_DEBUG=INFO")
                  .of(host.subject())
                  .quoting(line));
    }
  }
}
