package io.topoplan.audit;

import io.topoplan.audit.internal.Lspci;
import io.topoplan.audit.internal.NcclLog;
import io.topoplan.audit.internal.Scontrol;
import io.topoplan.audit.internal.Snapshot;
import io.topoplan.model.Cluster;
import io.topoplan.model.Topology;
import io.topoplan.plan.Plan;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.SlurmVersion;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** What an {@link Audit} was given. */
final class Inputs {
  @Nullable Topology node;
  @Nullable Topology baseline;
  @Nullable Cluster fleet;
  @Nullable Snapshot snapshot;
  @Nullable Lspci lspci;
  @Nullable Plan plan;
  final Set<Long> pids = new TreeSet<>();
  String job = "";
  final NcclLog log = new NcclLog();
  final Scontrol scontrol = new Scontrol();
  final List<ConfigFile> slurmConf = new ArrayList<>();
  @Nullable ConfigFile gresConf;
  @Nullable ConfigFile cgroupConf;
  @Nullable SlurmVersion version;

  /** Returns whether a job is the one that was named, or none was. */
  boolean includesJob(String id) {
    return job.isEmpty() || job.equals(id);
  }
}
