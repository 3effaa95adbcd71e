package io.topoplan.audit;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.audit.internal.rules.config.CgroupNotEnforced;
import io.topoplan.audit.internal.rules.config.GresCoresNotSocket;
import io.topoplan.audit.internal.rules.config.GresCoresOutOfRange;
import io.topoplan.audit.internal.rules.config.GresCoresWrongSocket;
import io.topoplan.audit.internal.rules.config.GresCountMismatch;
import io.topoplan.audit.internal.rules.config.GresKeyUnknown;
import io.topoplan.audit.internal.rules.config.GresLinksInvalid;
import io.topoplan.audit.internal.rules.config.NodeLayoutMismatch;
import io.topoplan.audit.internal.rules.job.CpusetMissesGpu;
import io.topoplan.audit.internal.rules.job.CudaStubLibrary;
import io.topoplan.audit.internal.rules.job.DuplicateGpu;
import io.topoplan.audit.internal.rules.job.GdrUnused;
import io.topoplan.audit.internal.rules.job.GpuOrderAmbiguous;
import io.topoplan.audit.internal.rules.job.GpuSetSuboptimal;
import io.topoplan.audit.internal.rules.job.HcaPrefixMatch;
import io.topoplan.audit.internal.rules.job.NetSocketFallback;
import io.topoplan.audit.internal.rules.job.NicFar;
import io.topoplan.audit.internal.rules.job.NicMixedLink;
import io.topoplan.audit.internal.rules.job.NvlinkUnused;
import io.topoplan.audit.internal.rules.job.PeersHidden;
import io.topoplan.audit.internal.rules.job.PlanNotFollowed;
import io.topoplan.audit.internal.rules.job.RankCpuOverlap;
import io.topoplan.audit.internal.rules.job.RankCpuRemote;
import io.topoplan.audit.internal.rules.job.RankCpuStarved;
import io.topoplan.audit.internal.rules.job.RankMemoryRemote;
import io.topoplan.audit.internal.rules.job.RankUnbound;
import io.topoplan.audit.internal.rules.job.TransportDisabledByEnv;
import io.topoplan.audit.internal.rules.node.AcsRedirect;
import io.topoplan.audit.internal.rules.node.GpuHeldByUnlistedProcess;
import io.topoplan.audit.internal.rules.node.GpuLost;
import io.topoplan.audit.internal.rules.node.NodeDiffersFromFleet;
import io.topoplan.audit.internal.rules.node.NvlinkDegraded;
import io.topoplan.audit.internal.rules.node.PcieLinkDegraded;
import io.topoplan.audit.internal.rules.node.PersistenceModeOff;
import io.topoplan.audit.internal.rules.node.TopologyHidden;
import io.topoplan.audit.internal.rules.node.VbiosMismatch;
import io.topoplan.internal.Spelling;
import java.util.function.BiConsumer;

/** The catalogue, costliest first: failures, starved CPUs, wrong transports, then locality. */
enum Rule {
  GPU_LOST(
      Level.ERROR,
      Scope.NODE,
      GpuLost::check,
      "the driver's view of the GPUs: a capture, or `nvidia-smi --query-gpu=index,uuid,pci.bus_id"
          + " --format=csv`"),
  DUPLICATE_GPU(Level.ERROR, Scope.JOB, DuplicateGpu::check, Needs.JOB),
  CUDA_STUB_LIBRARY(Level.ERROR, Scope.JOB, CudaStubLibrary::check, "an NCCL log"),
  GRES_KEY_UNKNOWN(Level.ERROR, Scope.CONFIG, GresKeyUnknown::check, "gres.conf"),
  GRES_COUNT_MISMATCH(
      Level.ERROR,
      Scope.CONFIG,
      GresCountMismatch::check,
      "two of gres.conf, slurm.conf and the node"),
  GRES_CORES_OUT_OF_RANGE(Level.ERROR, Scope.CONFIG, GresCoresOutOfRange::check, Needs.GRES),
  GRES_CORES_NOT_SOCKET(Level.ERROR, Scope.CONFIG, GresCoresNotSocket::check, Needs.GRES),
  NODE_LAYOUT_MISMATCH(
      Level.ERROR,
      Scope.CONFIG,
      NodeLayoutMismatch::check,
      "slurm.conf, and that node's `slurmd -C` or `lscpu -p`"),
  RANK_CPU_STARVED(Level.ERROR, Scope.JOB, RankCpuStarved::check, Needs.AFFINITY),
  RANK_CPU_OVERLAP(Level.WARNING, Scope.JOB, RankCpuOverlap::check, Needs.AFFINITY),
  NET_SOCKET_FALLBACK(
      Level.ERROR, Scope.JOB, NetSocketFallback::check, "an NCCL log that names its network"),
  PEERS_HIDDEN(
      Level.WARNING,
      Scope.JOB,
      PeersHidden::check,
      "a running job, scontrol's output, or an NCCL log with channel lines"),
  NVLINK_UNUSED(
      Level.WARNING,
      Scope.JOB,
      NvlinkUnused::check,
      "an NCCL log with channel lines, and the node's `nvidia-smi topo -m`"),
  GDR_UNUSED(
      Level.WARNING,
      Scope.JOB,
      GdrUnused::check,
      "an NCCL log with receive channels over the network"),
  NIC_FAR(
      Level.WARNING,
      Scope.JOB,
      NicFar::check,
      "the NICs that the job uses, from an NCCL log or its environment, and the node's matrix"),
  NIC_MIXED_LINK(
      Level.WARNING,
      Scope.JOB,
      NicMixedLink::check,
      "NCCL's list of NICs, from its log or from a running job and sysfs"),
  HCA_PREFIX_MATCH(
      Level.WARNING,
      Scope.JOB,
      HcaPrefixMatch::check,
      "a running job or an NCCL log, and the names of the node's NICs"),
  GPU_SET_SUBOPTIMAL(
      Level.WARNING,
      Scope.JOB,
      GpuSetSuboptimal::check,
      "a job's GPUs, and the node's `nvidia-smi topo -m`"),
  ACS_REDIRECT(Level.WARNING, Scope.NODE, AcsRedirect::check, "`lspci -vvv`, run as root"),
  NVLINK_DEGRADED(
      Level.WARNING,
      Scope.NODE,
      NvlinkDegraded::check,
      "`nvidia-smi topo -m` or `nvidia-smi nvlink --status`"),
  PCIE_LINK_DEGRADED(
      Level.WARNING, Scope.NODE, PcieLinkDegraded::check, "PCIe link widths, as in a capture"),
  GPU_HELD_BY_UNLISTED_PROCESS(
      Level.WARNING,
      Scope.NODE,
      GpuHeldByUnlistedProcess::check,
      "the running machine with NVML, outside a container"),
  NODE_DIFFERS_FROM_FLEET(
      Level.WARNING, Scope.NODE, NodeDiffersFromFleet::check, "a fleet of three or more nodes"),
  VBIOS_MISMATCH(Level.WARNING, Scope.NODE, VbiosMismatch::check, Needs.DRIVER),
  GPU_ORDER_AMBIGUOUS(
      Level.WARNING,
      Scope.JOB,
      GpuOrderAmbiguous::check,
      "a running job, and the models of the node's GPUs"),
  PLAN_NOT_FOLLOWED(
      Level.WARNING, Scope.JOB, PlanNotFollowed::check, "a plan, and its running job or NCCL log"),
  GRES_CORES_WRONG_SOCKET(
      Level.ERROR,
      Scope.CONFIG,
      GresCoresWrongSocket::check,
      "gres.conf with Cores=, and the node's cores and device minors, from a capture or `nvidia-smi"
          + " -q -x`"),
  GRES_LINKS_INVALID(Level.WARNING, Scope.CONFIG, GresLinksInvalid::check, "gres.conf"),
  CGROUP_NOT_ENFORCED(
      Level.WARNING,
      Scope.CONFIG,
      CgroupNotEnforced::check,
      "the whole slurm.conf, and cgroup.conf"),
  CPUSET_MISSES_GPU(
      Level.WARNING,
      Scope.JOB,
      CpusetMissesGpu::check,
      "a running job or scontrol's output, and which CPUs are near each GPU"),
  RANK_CPU_REMOTE(Level.WARNING, Scope.JOB, RankCpuRemote::check, Needs.LOCALITY),
  RANK_MEMORY_REMOTE(
      Level.WARNING,
      Scope.JOB,
      RankMemoryRemote::check,
      "a running job of this user's, and the node's NUMA nodes"),
  TRANSPORT_DISABLED_BY_ENV(Level.NOTE, Scope.JOB, TransportDisabledByEnv::check, Needs.JOB),
  RANK_UNBOUND(
      Level.NOTE, Scope.JOB, RankUnbound::check, "a running job, and which CPUs are near each GPU"),
  TOPOLOGY_HIDDEN(Level.NOTE, Scope.NODE, TopologyHidden::check, "a node with GPUs"),
  PERSISTENCE_MODE_OFF(Level.NOTE, Scope.NODE, PersistenceModeOff::check, Needs.DRIVER);

  /** What several rules lack alike. */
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
