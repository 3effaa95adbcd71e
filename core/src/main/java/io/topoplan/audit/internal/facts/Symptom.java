package io.topoplan.audit.internal.facts;

/** What a message of NCCL, RCCL, a network plugin or PyTorch says has happened. */
public enum Symptom {
  STUB_DRIVER,
  DRIVER_TOO_OLD,
  /** The driver's libraries were upgraded under its running kernel module. */
  DRIVER_HALF_UPGRADED,
  NO_KERNEL_FOR_GPU,
  GPU_MEMORY_FULL,
  GPU_FAILED,
  /** A rank cannot see its peer's GPU. */
  HIDDEN_PEER,
  NVLINK_WITHOUT_P2P,
  NO_PEER_ACCESS,
  NVSWITCH_NOT_READY,
  IMEX_NOT_READY,
  IOMMU_TRANSLATES,
  NUMA_BALANCING,
  NO_FINE_GRAIN_MEMORY,
  SHARED_MEMORY_FULL,
  SHARED_MEMORY_GONE,
  LOCKED_MEMORY_FULL,
  GPU_MEMORY_NOT_REGISTERED,
  /** An RDMA NIC cannot reach any GPU's memory, however near. */
  HCA_WITHOUT_GPUDIRECT,
  PLUGIN_WITHOUT_GPUDIRECT,
  /** nccl-tests found wrong values in a result. */
  WRONG_RESULTS,
  /** Two ranks expect different messages. */
  RANKS_DISAGREE,
  /** NCCL starts over the loopback interface, which is right only on one host. */
  STARTS_ON_LOOPBACK,
  RDMA_UNREACHABLE,
  RDMA_TRANSFER_FAILED,
  UNEQUAL_NIC_COUNTS,
  NO_RDMA_DEVICE,
  NO_VERBS_LIBRARY,
  /** The OFI plugin runs over TCP. */
  TCP_PROVIDER,
  /** It runs over another provider. */
  RDMA_PROVIDER,
  /** The environment asks for a network plugin. */
  PLUGIN_NAMED,
  /** No network plugin's file was found, which is usual unless one was asked for. */
  PLUGIN_ABSENT,
  /** A network plugin's file was found, but did not load or start. */
  PLUGIN_BROKEN,
  PLUGIN_LOADED,
  NETWORK_NOT_FOUND,
  NO_INTERFACE,
  PEER_UNREACHABLE,
  /** Another rank went away, so the cause is in that rank's output. */
  PEER_EXITED,
  /** NCCL or its caller gave up, for a reason that this line does not give. */
  JOB_FAILED,
  HARMLESS,
  /** A warning that is none of the above. */
  UNKNOWN
}
