package io.topoplan.audit.internal.evidence;

import io.topoplan.audit.Audit;
import io.topoplan.audit.internal.nccl.NcclLog;
import io.topoplan.audit.internal.read.Lspci;
import io.topoplan.audit.internal.read.Scontrol;
import io.topoplan.json.internal.Observations;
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
public final class Inputs {
  public @Nullable Topology node;
  public @Nullable Topology baseline;
  public @Nullable Cluster fleet;
  public @Nullable Observations observations;
  public @Nullable Lspci lspci;
  public @Nullable Plan plan;
  public final Set<Long> pids = new TreeSet<>();
  public String job = "";
  public final NcclLog log = new NcclLog();
  public final Scontrol scontrol = new Scontrol();
  public final List<ConfigFile> slurmConf = new ArrayList<>();
  public @Nullable ConfigFile gresConf;
  public @Nullable ConfigFile cgroupConf;
  public @Nullable SlurmVersion version;

  /** Returns whether a job is the one that was named, or none was. */
  public boolean includesJob(String id) {
    return job.isEmpty() || job.equals(id);
  }
}
