package io.topoplan.audit;

import static io.topoplan.audit.Level.ERROR;
import static io.topoplan.audit.Level.NOTE;
import static io.topoplan.audit.Level.WARNING;
import static io.topoplan.audit.Scope.CONFIG;
import static io.topoplan.audit.Scope.JOB;
import static io.topoplan.audit.Scope.NODE;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.audit.internal.rules.config.GresCoresRules;
import io.topoplan.audit.internal.rules.config.GresCountRules;
import io.topoplan.audit.internal.rules.config.GresLineRules;
import io.topoplan.audit.internal.rules.config.SlurmConfRules;
import io.topoplan.audit.internal.rules.job.CpuSharingRules;
import io.topoplan.audit.internal.rules.job.GpuChoiceRules;
import io.topoplan.audit.internal.rules.job.LocalityRules;
import io.topoplan.audit.internal.rules.job.NicRules;
import io.topoplan.audit.internal.rules.job.PlanRules;
import io.topoplan.audit.internal.rules.job.RdmaRules;
import io.topoplan.audit.internal.rules.job.TransportRules;
import io.topoplan.audit.internal.rules.node.DriverRules;
import io.topoplan.audit.internal.rules.node.FleetRules;
import io.topoplan.audit.internal.rules.node.NvlinkRules;
import io.topoplan.audit.internal.rules.node.PcieRules;
import io.topoplan.internal.Spelling;
import java.util.function.BiConsumer;

/**
 * The catalogue of rules, the most serious first: failures, starved CPUs, wrong transports, then
 * locality. Each has a default level, a scope, a check, and a description of the evidence it needs.
 */
enum Rule {
  GPU_LOST(
      ERROR,
      NODE,
      DriverRules::gpuLost,
      "the driver's view of the GPUs: a capture, or `nvidia-smi --query-gpu=index,uuid,pci.bus_id"
          + " --format=csv`"),
  NODE_UNREADABLE(ERROR, NODE, FleetRules::nodeUnreadable, "a fleet"),
  DUPLICATE_GPU(ERROR, JOB, GpuChoiceRules::duplicateGpu, Needs.JOB),
  CUDA_STUB_LIBRARY(ERROR, JOB, TransportRules::cudaStubLibrary, "an NCCL log"),
  GRES_KEY_UNKNOWN(ERROR, CONFIG, GresLineRules::gresKeyUnknown, "gres.conf"),
  GRES_COUNT_MISMATCH(
      ERROR,
      CONFIG,
      GresCountRules::gresCountMismatch,
      "two of gres.conf, slurm.conf and the node"),
  GRES_CORES_OUT_OF_RANGE(ERROR, CONFIG, GresCoresRules::gresCoresOutOfRange, Needs.GRES),
  GRES_CORES_NOT_SOCKET(ERROR, CONFIG, GresCoresRules::gresCoresNotSocket, Needs.GRES),
  NODE_LAYOUT_MISMATCH(
      ERROR,
      CONFIG,
      SlurmConfRules::nodeLayoutMismatch,
      "slurm.conf, and that node's `slurmd -C` or `lscpu -p`"),
  RANK_CPU_STARVED(ERROR, JOB, CpuSharingRules::rankCpuStarved, Needs.AFFINITY),
  RANK_CPU_OVERLAP(WARNING, JOB, CpuSharingRules::rankCpuOverlap, Needs.AFFINITY),
  NET_SOCKET_FALLBACK(
      ERROR, JOB, RdmaRules::netSocketFallback, "an NCCL log that names its network"),
  PEERS_HIDDEN(
      WARNING,
      JOB,
      TransportRules::peersHidden,
      "a running job, scontrol's output, or an NCCL log with channel lines"),
  NVLINK_UNUSED(
      WARNING,
      JOB,
      TransportRules::nvlinkUnused,
      "an NCCL log with channel lines, and the node's `nvidia-smi topo -m`"),
  GDR_UNUSED(
      WARNING, JOB, RdmaRules::gdrUnused, "an NCCL log with receive channels over the network"),
  NIC_FAR(
      WARNING,
      JOB,
      NicRules::nicFar,
      "the NICs that the job uses, from an NCCL log or its environment, and the node's matrix"),
  NIC_MIXED_LINK(
      WARNING,
      JOB,
      NicRules::nicMixedLink,
      "NCCL's list of NICs, from its log or from a running job and sysfs"),
  HCA_PREFIX_MATCH(
      WARNING,
      JOB,
      NicRules::hcaPrefixMatch,
      "a running job or an NCCL log, and the names of the node's NICs"),
  GPU_SET_SUBOPTIMAL(
      WARNING,
      JOB,
      GpuChoiceRules::gpuSetSuboptimal,
      "a job's GPUs, and the node's `nvidia-smi topo -m`"),
  ACS_REDIRECT(WARNING, NODE, PcieRules::acsRedirect, "`lspci -vvv`, run as root"),
  NVLINK_DEGRADED(
      WARNING,
      NODE,
      NvlinkRules::nvlinkDegraded,
      "`nvidia-smi topo -m` or `nvidia-smi nvlink --status`"),
  PCIE_LINK_DEGRADED(
      WARNING, NODE, PcieRules::pcieLinkDegraded, "PCIe link widths, as in a capture"),
  GPU_HELD_BY_UNLISTED_PROCESS(
      WARNING,
      NODE,
      DriverRules::gpuHeldByUnlistedProcess,
      "the running machine with NVML, outside a container"),
  NODE_DIFFERS_FROM_FLEET(
      WARNING, NODE, FleetRules::nodeDiffersFromFleet, "a fleet of three or more nodes"),
  VBIOS_MISMATCH(WARNING, NODE, DriverRules::vbiosMismatch, Needs.DRIVER),
  GPU_ORDER_AMBIGUOUS(
      WARNING,
      JOB,
      GpuChoiceRules::gpuOrderAmbiguous,
      "a running job, and the models of the node's GPUs"),
  PLAN_NOT_FOLLOWED(
      WARNING, JOB, PlanRules::planNotFollowed, "a plan, and its running job or NCCL log"),
  GRES_CORES_WRONG_SOCKET(
      ERROR,
      CONFIG,
      GresCoresRules::gresCoresWrongSocket,
      "gres.conf with Cores=, and the node's cores and device minors, from a capture or `nvidia-smi"
          + " -q -x`"),
  GRES_LINKS_INVALID(WARNING, CONFIG, GresLineRules::gresLinksInvalid, "gres.conf"),
  CGROUP_NOT_ENFORCED(
      WARNING, CONFIG, SlurmConfRules::cgroupNotEnforced, "the whole slurm.conf, and cgroup.conf"),
  CPUSET_MISSES_GPU(
      WARNING,
      JOB,
      LocalityRules::cpusetMissesGpu,
      "a running job or scontrol's output, and which CPUs are near each GPU"),
  RANK_CPU_REMOTE(WARNING, JOB, LocalityRules::rankCpuRemote, Needs.LOCALITY),
  RANK_MEMORY_REMOTE(
      WARNING,
      JOB,
      LocalityRules::rankMemoryRemote,
      "a running job of this user's, and the node's NUMA nodes"),
  TRANSPORT_DISABLED_BY_ENV(NOTE, JOB, TransportRules::transportDisabledByEnv, Needs.JOB),
  RANK_UNBOUND(
      NOTE, JOB, LocalityRules::rankUnbound, "a running job, and which CPUs are near each GPU"),
  TOPOLOGY_HIDDEN(NOTE, NODE, PcieRules::topologyHidden, "a node with GPUs"),
  PERSISTENCE_MODE_OFF(NOTE, NODE, DriverRules::persistenceModeOff, Needs.DRIVER);

  /** Descriptions that several rules share. */
  private static final class Needs {
    static final String JOB = "a running job or an NCCL log";
    static final String AFFINITY = "a running job, or an NCCL log with affinity lines";
    static final String LOCALITY =
        "a running job and which CPUs are near each GPU, or a log of NCCL 2.28 or later that has"
            + " them";
    static final String GRES = "gres.conf, and slurm.conf's node lines or the node";
    static final String DRIVER = "a capture, or `nvidia-smi -q -x`";
  }

  private final Level level;
  final Scope scope;
  final String needs;

  @SuppressWarnings("ImmutableEnumChecker") // Each is a static method.
  private final BiConsumer<Evidence, Verdict> check;

  Rule(Level level, Scope scope, BiConsumer<Evidence, Verdict> check, String needs) {
    this.level = level;
    this.scope = scope;
    this.check = check;
    this.needs = needs;
  }

  String id() {
    return Spelling.of(this);
  }

  Verdict judge(Evidence evidence) {
    Verdict verdict = new Verdict(level);
    check.accept(evidence, verdict);
    return verdict;
  }
}
