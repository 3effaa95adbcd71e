package io.topoplan.examples;

import io.topoplan.audit.Audit;
import io.topoplan.audit.AuditReport;
import io.topoplan.audit.Scope;
import io.topoplan.input.InputException;
import io.topoplan.model.Cluster;
import io.topoplan.read.Fleet;
import io.topoplan.read.UnreadableNode;
import io.topoplan.slurm.TopologyConf;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/** Shows how to build a cluster and how to audit it. */
public final class ClusterCheck {
  private ClusterCheck() {}

  /** Reads a folder with one source for each host, and Slurm's topology.conf. */
  public static Cluster read(Path captures, Path topologyConf) throws InputException {
    Cluster.Builder cluster = Cluster.builder().network(TopologyConf.read(topologyConf));
    for (UnreadableNode node : Fleet.in(captures).readEach(cluster::add).unreadable()) {
      System.err.println("left out " + node.host() + ": " + node.cause());
    }
    return cluster.build();
  }

  /** Returns a line for each fault of the cluster's nodes. */
  public static List<String> faults(Cluster cluster) throws InputException {
    AuditReport report = Audit.create().fleet(cluster).scopes(Set.of(Scope.NODE)).run();
    return report.findings().stream().map(fault -> fault.subject() + ": " + fault.rule()).toList();
  }
}
