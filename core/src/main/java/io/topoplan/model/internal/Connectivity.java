package io.topoplan.model.internal;

import io.topoplan.model.Assumption;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.Link;
import io.topoplan.model.Nic;
import io.topoplan.model.PathClass;
import io.topoplan.model.Port;
import io.topoplan.model.Topology;
import java.util.stream.Stream;

/** Counts a node's GPU links and active network ports, and says whether its sources show them. */
public final class Connectivity {
  private Connectivity() {}

  /** Returns whether the sources show which GPUs are joined by NVLink, even if none are. */
  public static boolean showsLinks(Topology node) {
    return node.assumptionsAbout(Assumption.Fact.FABRIC).isEmpty();
  }

  /** Returns how many NVLinks, or links of their kind, a GPU has. */
  public static int linkCount(Topology node, GpuId gpu) {
    return node.links().stream()
        .filter(link -> link.kind().isFabric() && (link.a().equals(gpu) || link.b().equals(gpu)))
        .mapToInt(Link::count)
        .sum();
  }

  /** Returns the RDMA ports that are known to be active. */
  public static Stream<Port> activePorts(Topology node) {
    return node.nics().stream()
        .filter(Nic::rdma)
        .flatMap(nic -> nic.ports().stream())
        .filter(port -> port.active().orElse(false));
  }

  /** Returns whether a path is over XGMI through other GPUs, for lack of a direct link. */
  public static boolean isForwarded(Topology node, DevicePath path) {
    return path.pathClass() == PathClass.XGMI && !node.graph().containsEdge(path.a(), path.b());
  }
}
