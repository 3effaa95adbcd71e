package io.topoplan.audit.internal.join;

import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.ListMultimap;
import io.topoplan.audit.internal.facts.Networks;
import io.topoplan.audit.internal.facts.PciListing;
import io.topoplan.audit.internal.source.nccl.NcclParser;
import io.topoplan.json.internal.Observations;
import io.topoplan.model.Cluster;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.plan.Plan;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.SlurmVersion;
import io.topoplan.slurm.internal.parse.Scontrol;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** What an audit has been given so far. Only {@link EvidenceJoin} and its helpers read it. */
public final class Inputs {
  public Optional<Topology> node = Optional.empty();
  public Optional<Topology> baseline = Optional.empty();
  public Optional<Cluster> fleet = Optional.empty();
  public Optional<Observations> observations = Optional.empty();
  public Optional<PciListing> pci = Optional.empty();
  public Optional<Network> fabric = Optional.empty();
  public Optional<Networks.Configured> topologyConf = Optional.empty();
  public final List<Plan> plans = new ArrayList<>();
  public Optional<String> job = Optional.empty();
  public Optional<ConfigFile> gresConf = Optional.empty();
  public Optional<ConfigFile> cgroupConf = Optional.empty();
  public Optional<SlurmVersion> version = Optional.empty();
  public final List<ConfigFile> slurmConf = new ArrayList<>();

  /** Why hosts of the fleet could not be read, by host. */
  public final ListMultimap<String, String> unreadable = LinkedListMultimap.create();

  /** Whether only the node's health is asked about. */
  public boolean nodeAlone;

  public final Set<Long> pids = new TreeSet<>();
  public final NcclParser logs = new NcclParser();
  public final Scontrol scontrol = new Scontrol();

  /** Returns whether a job is audited. All are, unless one was named. */
  boolean includesJob(String id) {
    return job.map(id::equals).orElse(true);
  }
}
