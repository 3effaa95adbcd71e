package io.topoplan.audit;

import static io.topoplan.audit.Level.ERROR;
import static io.topoplan.audit.Level.NOTE;
import static io.topoplan.audit.Level.WARNING;
import static io.topoplan.audit.Scope.CONFIG;
import static io.topoplan.audit.Scope.JOB;
import static io.topoplan.audit.Scope.NETWORK;
import static io.topoplan.audit.Scope.NODE;

import com.google.common.collect.ImmutableList;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Symptom;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.audit.internal.rules.config.DrainReasons;
import io.topoplan.audit.internal.rules.config.GresCoresRules;
import io.topoplan.audit.internal.rules.config.GresCountRules;
import io.topoplan.audit.internal.rules.config.GresGapRules;
import io.topoplan.audit.internal.rules.config.GresLinksRules;
import io.topoplan.audit.internal.rules.config.GresSyntaxRules;
import io.topoplan.audit.internal.rules.config.SlurmConfRules;
import io.topoplan.audit.internal.rules.config.SlurmSettingRules;
import io.topoplan.audit.internal.rules.job.BandwidthRules;
import io.topoplan.audit.internal.rules.job.CpuSharingRules;
import io.topoplan.audit.internal.rules.job.GpuChoiceRules;
import io.topoplan.audit.internal.rules.job.LocalityRules;
import io.topoplan.audit.internal.rules.job.MessageRules;
import io.topoplan.audit.internal.rules.job.NetworkChoiceRules;
import io.topoplan.audit.internal.rules.job.NicRules;
import io.topoplan.audit.internal.rules.job.PeerRules;
import io.topoplan.audit.internal.rules.job.PlanRules;
import io.topoplan.audit.internal.rules.job.RdmaRules;
import io.topoplan.audit.internal.rules.job.TransportRules;
import io.topoplan.audit.internal.rules.network.CablingRules;
import io.topoplan.audit.internal.rules.network.NvlinkDomainRules;
import io.topoplan.audit.internal.rules.network.TopologyConfRules;
import io.topoplan.audit.internal.rules.node.BaselineRules;
import io.topoplan.audit.internal.rules.node.DriverRules;
import io.topoplan.audit.internal.rules.node.FleetRules;
import io.topoplan.audit.internal.rules.node.NvlinkRules;
import io.topoplan.audit.internal.rules.node.PcieLinkRules;
import io.topoplan.audit.internal.rules.node.PcieRules;
import io.topoplan.input.UsageException;
import io.topoplan.internal.Spelling;
import io.topoplan.model.internal.network.CablingFault.Kind;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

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
          + " --format=csv`",
      Input.CAPTURE),
  HARDWARE_MISSING(
      ERROR,
      NODE,
      BaselineRules::hardwareMissing,
      "the whole node, and a baseline",
      Input.NODE,
      Input.BASELINE),
  NODE_UNREADABLE(ERROR, NODE, FleetRules::nodeUnreadable, "a fleet", Input.FLEET),
  GPU_OUTSIDE_FABRIC(ERROR, NODE, NvlinkDomainRules::gpuOutsideFabric, Needs.DRIVER, Input.CAPTURE),
  GPU_FAILED(ERROR, JOB, MessageRules.on(Symptom.GPU_FAILED), Needs.SET_UP, Input.LOG),
  WRONG_RESULTS(
      ERROR, JOB, BandwidthRules::wrongResults, "the output of nccl-tests", Input.NCCL_TESTS),
  DUPLICATE_GPU(ERROR, JOB, GpuChoiceRules::duplicateGpu, Needs.JOB, Input.LOG),
  CUDA_STUB_LIBRARY(ERROR, JOB, MessageRules.on(Symptom.STUB_DRIVER), Needs.SET_UP, Input.LOG),
  CUDA_VERSION_MISMATCH(
      ERROR,
      JOB,
      MessageRules.on(
          Symptom.DRIVER_TOO_OLD, Symptom.DRIVER_HALF_UPGRADED, Symptom.NO_KERNEL_FOR_GPU),
      Needs.SET_UP,
      Input.LOG),
  GPU_MEMORY_EXHAUSTED(
      ERROR, JOB, MessageRules.on(Symptom.GPU_MEMORY_FULL), Needs.SET_UP, Input.LOG),
  P2P_BROKEN(
      ERROR,
      JOB,
      MessageRules.on(Symptom.NVLINK_WITHOUT_P2P, Symptom.NO_PEER_ACCESS),
      Needs.SET_UP,
      Input.LOG),
  NVSWITCH_NOT_READY(
      ERROR,
      JOB,
      MessageRules.on(Symptom.NVSWITCH_NOT_READY, Symptom.IMEX_NOT_READY),
      Needs.SET_UP,
      Input.LOG),
  SHARED_MEMORY_UNUSABLE(
      ERROR,
      JOB,
      MessageRules.on(Symptom.SHARED_MEMORY_FULL, Symptom.SHARED_MEMORY_GONE),
      Needs.SET_UP,
      Input.LOG),
  LOCKED_MEMORY_LOW(
      ERROR, JOB, MessageRules.on(Symptom.LOCKED_MEMORY_FULL), Needs.SET_UP, Input.LOG),
  RDMA_FAILED(
      ERROR,
      JOB,
      MessageRules.on(Symptom.RDMA_UNREACHABLE, Symptom.RDMA_TRANSFER_FAILED),
      Needs.SET_UP,
      Input.LOG),
  PEER_UNREACHABLE(ERROR, JOB, PeerRules::peerUnreachable, Needs.SET_UP, Input.LOG),
  RANKS_DISAGREE(ERROR, JOB, PeerRules::ranksDisagree, Needs.SET_UP, Input.LOG),
  SLURM_CONF_INVALID(
      ERROR, CONFIG, SlurmSettingRules::slurmConfInvalid, "slurm.conf", Input.SLURM_FILES),
  GRES_KEY_UNKNOWN(ERROR, CONFIG, GresSyntaxRules::gresKeyUnknown, "gres.conf", Input.SLURM_FILES),
  GRES_LINE_INVALID(
      ERROR, CONFIG, GresSyntaxRules::gresLineInvalid, "gres.conf", Input.SLURM_FILES),
  GRES_COUNT_MISMATCH(
      ERROR,
      CONFIG,
      GresCountRules::gresCountMismatch,
      "two of gres.conf, slurm.conf and the node",
      Input.SLURM_FILES),
  NODE_LAYOUT_MISMATCH(
      ERROR,
      CONFIG,
      SlurmConfRules::nodeLayoutMismatch,
      "slurm.conf, and that node's `slurmd -C` or `lscpu -p`",
      Input.SLURM_FILES,
      Input.CAPTURE),
  GRES_CORES_OUT_OF_RANGE(
      ERROR, CONFIG, GresCoresRules::gresCoresOutOfRange, Needs.GRES, Input.SLURM_FILES),
  GRES_CORES_NOT_SOCKET(
      ERROR, CONFIG, GresCoresRules::gresCoresNotSocket, Needs.GRES, Input.SLURM_FILES),
  NODE_MEMORY_MISMATCH(
      ERROR,
      CONFIG,
      SlurmConfRules::nodeMemoryMismatch,
      "slurm.conf, and that node's memory, as in a capture",
      Input.SLURM_FILES,
      Input.CAPTURE),
  NODE_OUT_OF_SERVICE(
      WARNING,
      CONFIG,
      DrainReasons::nodeOutOfService,
      "the output of `scontrol show node`",
      Input.SCONTROL),
  TOPOLOGY_CONF_AMBIGUOUS(
      ERROR, NETWORK, TopologyConfRules::ambiguous, "topology.conf", Input.TOPOLOGY_CONF),
  RANK_CPU_STARVED(ERROR, JOB, CpuSharingRules::rankCpuStarved, Needs.AFFINITY, Input.RUNNING_JOB),
  RANK_CPU_OVERLAP(
      WARNING, JOB, CpuSharingRules::rankCpuOverlap, Needs.AFFINITY, Input.RUNNING_JOB),
  NET_SOCKET_FALLBACK(
      ERROR,
      JOB,
      NetworkChoiceRules::netSocketFallback,
      "an NCCL log that names its network and, if that is Socket, the node",
      Input.LOG,
      Input.NODE),
  NET_PLUGIN_FAILED(
      WARNING,
      JOB,
      NetworkChoiceRules::netPluginFailed,
      "an NCCL log that names its plugin and its network",
      Input.LOG),
  PEERS_HIDDEN(
      WARNING,
      JOB,
      TransportRules::peersHidden,
      "a running job, scontrol's output, or an NCCL log with channel lines",
      Input.LOG),
  NVLINK_UNUSED(
      WARNING,
      JOB,
      TransportRules::nvlinkUnused,
      "an NCCL log with channel lines, and the node's `nvidia-smi topo -m`",
      Input.LOG,
      Input.NODE),
  GDR_UNUSED(
      WARNING,
      JOB,
      RdmaRules::gdrUnused,
      "an NCCL log with receive channels over the network",
      Input.LOG),
  NIC_FAR(
      WARNING,
      JOB,
      NicRules::nicFar,
      "the NICs that the job uses, from an NCCL log or its environment, and the node's matrix",
      Input.LOG,
      Input.NODE),
  NIC_MIXED_LINK(
      WARNING,
      JOB,
      NicRules::nicMixedLink,
      "NCCL's list of NICs, from its log or from a running job and sysfs",
      Input.LOG),
  HCA_PREFIX_MATCH(
      WARNING,
      JOB,
      NicRules::hcaPrefixMatch,
      "a running job or an NCCL log, and the names of the node's NICs",
      Input.LOG),
  IOMMU_NOT_PASSTHROUGH(
      WARNING, JOB, MessageRules.on(Symptom.IOMMU_TRANSLATES), Needs.SET_UP, Input.LOG),
  ROCM_SETTING_MISSING(
      WARNING,
      JOB,
      MessageRules.on(Symptom.NUMA_BALANCING, Symptom.NO_FINE_GRAIN_MEMORY),
      Needs.SET_UP,
      Input.LOG),
  NCCL_WARNING(WARNING, JOB, MessageRules::ncclWarning, Needs.SET_UP, Input.LOG),
  BANDWIDTH_BELOW_PREDICTION(
      WARNING,
      JOB,
      BandwidthRules::belowPrediction,
      "the output of all_reduce_perf with large messages, and its nodes",
      Input.NCCL_TESTS,
      Input.NODE),
  SLOW_HOST(
      WARNING,
      JOB,
      BandwidthRules::slowHost,
      "three or more like runs of all_reduce_perf with large messages",
      Input.NCCL_TESTS),
  GPU_SET_SUBOPTIMAL(
      WARNING,
      JOB,
      GpuChoiceRules::gpuSetSuboptimal,
      "a job's GPUs, and the node's `nvidia-smi topo -m`",
      Input.LOG,
      Input.NODE),
  ACS_REDIRECT(WARNING, NODE, PcieRules::acsRedirect, "`lspci -vvv`, run as root", Input.LSPCI),
  NVLINK_DEGRADED(
      WARNING,
      NODE,
      NvlinkRules::nvlinkDegraded,
      "`nvidia-smi topo -m` or `nvidia-smi nvlink --status`",
      Input.NODE),
  PCIE_LINK_DEGRADED(
      WARNING,
      NODE,
      PcieLinkRules::pcieLinkDegraded,
      "PCIe link widths, as in a capture",
      Input.CAPTURE),
  RAIL_MISSING(WARNING, NETWORK, CablingRules.on(Kind.RAIL_MISSING), Needs.FABRIC, Input.FABRIC),
  IB_PORT_MISSING(
      WARNING, NETWORK, CablingRules.on(Kind.IB_PORT_MISSING), Needs.FABRIC, Input.FABRIC),
  RAILS_SWAPPED(WARNING, NETWORK, CablingRules.on(Kind.RAILS_SWAPPED), Needs.FABRIC, Input.FABRIC),
  HOST_IN_WRONG_GROUP(
      WARNING, NETWORK, CablingRules.on(Kind.HOST_IN_WRONG_GROUP), Needs.FABRIC, Input.FABRIC),
  IB_LINK_SLOW(WARNING, NETWORK, CablingRules.on(Kind.IB_LINK_SLOW), Needs.FABRIC, Input.FABRIC),
  UPLINKS_MISSING(
      WARNING, NETWORK, CablingRules.on(Kind.UPLINKS_MISSING), Needs.FABRIC, Input.FABRIC),
  UPLINK_MISPLACED(
      WARNING, NETWORK, CablingRules.on(Kind.UPLINK_MISPLACED), Needs.FABRIC, Input.FABRIC),
  TOPOLOGY_CONF_STALE(
      WARNING,
      NETWORK,
      TopologyConfRules::stale,
      "topology.conf, and the output of ibnetdiscover",
      Input.TOPOLOGY_CONF,
      Input.FABRIC),
  TOPOLOGY_FILE_WRONG(
      WARNING, NODE, PcieRules::topologyFileWrong, "NCCL's topology file, as a SOURCE"),
  GPU_HELD_BY_UNLISTED_PROCESS(
      WARNING,
      NODE,
      DriverRules::gpuHeldByUnlistedProcess,
      "the running machine with NVML, outside a container",
      Input.RUNNING_JOB),
  NODE_DIFFERS_FROM_FLEET(
      WARNING,
      NODE,
      FleetRules::nodeDiffersFromFleet,
      "a fleet of three or more nodes",
      Input.FLEET),
  VBIOS_MISMATCH(WARNING, NODE, DriverRules::vbiosMismatch, Needs.DRIVER, Input.CAPTURE),
  GPU_ORDER_AMBIGUOUS(
      WARNING,
      JOB,
      GpuChoiceRules::gpuOrderAmbiguous,
      "a running job, and the models of the node's GPUs",
      Input.RUNNING_JOB),
  PLAN_NOT_FOLLOWED(
      WARNING,
      JOB,
      PlanRules::planNotFollowed,
      "a plan, and its running job or NCCL log",
      Input.PLAN),
  PLANS_OVERLAP(WARNING, JOB, PlanRules::plansOverlap, "the plans of several jobs", Input.PLAN),
  GRES_CORES_WRONG_SOCKET(
      ERROR,
      CONFIG,
      GresCoresRules::gresCoresWrongSocket,
      "gres.conf with Cores=, and the node's cores and device minors, from a capture or `nvidia-smi"
          + " -q -x`",
      Input.SLURM_FILES,
      Input.CAPTURE),
  GRES_CORES_MISSING(
      WARNING,
      CONFIG,
      GresGapRules::gresCoresMissing,
      "gres.conf, and which CPUs are near each GPU",
      Input.SLURM_FILES,
      Input.CAPTURE),
  GRES_LINKS_INVALID(
      WARNING,
      CONFIG,
      GresLinksRules::gresLinksInvalid,
      "gres.conf with Links=",
      Input.SLURM_FILES),
  GRES_LINKS_MISSING(
      WARNING,
      CONFIG,
      GresGapRules::gresLinksMissing,
      "gres.conf, and the node's `nvidia-smi topo -m`",
      Input.SLURM_FILES,
      Input.NODE),
  SELECT_TYPE_LACKS_GPUS(
      WARNING,
      CONFIG,
      SlurmSettingRules::selectTypeLacksGpus,
      "slurm.conf with SelectType=",
      Input.SLURM_FILES),
  CGROUP_NOT_ENFORCED(
      WARNING,
      CONFIG,
      SlurmConfRules::cgroupNotEnforced,
      "the whole slurm.conf, and cgroup.conf",
      Input.SLURM_FILES),
  CPUSET_MISSES_GPU(
      WARNING,
      JOB,
      LocalityRules::cpusetMissesGpu,
      "a running job or scontrol's output, and which CPUs are near each GPU",
      Input.RUNNING_JOB),
  RANK_CPU_REMOTE(WARNING, JOB, LocalityRules::rankCpuRemote, Needs.LOCALITY, Input.RUNNING_JOB),
  RANK_MEMORY_REMOTE(
      WARNING,
      JOB,
      LocalityRules::rankMemoryRemote,
      "a running job of this user's, and the node's NUMA nodes",
      Input.RUNNING_JOB),
  TRANSPORT_DISABLED_BY_ENV(
      NOTE, JOB, TransportRules::transportDisabledByEnv, Needs.JOB, Input.LOG),
  RANK_UNBOUND(
      NOTE,
      JOB,
      LocalityRules::rankUnbound,
      "a running job, and which CPUs are near each GPU",
      Input.RUNNING_JOB),
  IB_PORT_UNNAMED(NOTE, NETWORK, CablingRules.on(Kind.IB_PORT_UNNAMED), Needs.FABRIC, Input.FABRIC),
  TOPOLOGY_HIDDEN(NOTE, NODE, PcieRules::topologyHidden, "a node with GPUs", Input.NODE),
  PERSISTENCE_MODE_OFF(NOTE, NODE, DriverRules::persistenceModeOff, Needs.DRIVER, Input.CAPTURE);

  /** Descriptions that several rules share. */
  private static final class Needs {
    static final String SET_UP = "an NCCL log that goes to the end of a set-up";
    static final String JOB = "a running job or an NCCL log";
    static final String AFFINITY = "a running job, or an NCCL log with affinity lines";
    static final String LOCALITY =
        "a running job and which CPUs are near each GPU, or a log of NCCL 2.28 or later that has"
            + " them";
    static final String GRES = "gres.conf, and slurm.conf's node lines or the node";
    static final String FABRIC = "the output of ibnetdiscover or iblinkinfo";
    static final String DRIVER = "a capture, or `nvidia-smi -q -x`";
  }

  private final Level level;
  final Scope scope;
  final String needs;

  /** What together is the usual way to give that. */
  final ImmutableList<Input> inputs;

  @SuppressWarnings("ImmutableEnumChecker") // Each is a static method.
  private final BiConsumer<Evidence, Verdict> check;

  Rule(
      Level level,
      Scope scope,
      BiConsumer<Evidence, Verdict> check,
      String needs,
      Input... inputs) {
    this.level = level;
    this.scope = scope;
    this.check = check;
    this.needs = needs;
    this.inputs = ImmutableList.copyOf(inputs);
  }

  /** Returns the rule with an id in any letter case. */
  static Rule withId(String id) {
    return Stream.of(values())
        .filter(rule -> rule.id().equalsIgnoreCase(id))
        .findAny()
        .orElseThrow(
            () -> new UsageException("there is no rule '" + id + "'; docs/rules.md lists them"));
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
