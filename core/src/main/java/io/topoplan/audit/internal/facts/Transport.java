package io.topoplan.audit.internal.facts;

/** What carries the data of an NCCL channel. */
public enum Transport {
  /** Peer-to-peer access within a host, over NVLink or PCIe. */
  P2P,
  /** NVLink between hosts. */
  MNNVL,
  /** Shared host memory. */
  SHM,
  /** A NIC, driven by a {@link NetPlugin}. */
  NET
}
