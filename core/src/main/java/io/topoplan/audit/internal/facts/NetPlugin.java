package io.topoplan.audit.internal.facts;

/** A network backend of NCCL. It is not an enum, because third-party plugins name themselves. */
public record NetPlugin(String name) {
  /** NCCL's built-in TCP backend. */
  public static final NetPlugin SOCKET = new NetPlugin("Socket");

  public boolean isTcp() {
    return name.contains("Socket") || name.contains("TCP");
  }

  /** Returns whether it is aws-ofi-nccl, which runs over any of libfabric's providers. */
  public boolean isOfi() {
    return name.contains("Libfabric") || name.contains("OFI");
  }

  /** Returns whether it uses InfiniBand verbs, so that its NIC numbers refer to the HCA list. */
  public boolean isVerbs() {
    return name.startsWith("IB");
  }
}
