package io.topoplan.audit.internal.facts;

import com.google.common.collect.ImmutableSet;
import io.topoplan.model.Network;
import io.topoplan.model.internal.network.CablingFault;
import io.topoplan.model.internal.network.HostJoin;
import io.topoplan.model.internal.network.NetworkLayout;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What is known of the network.
 *
 * @param fabric as its discovery tools show it, with its ports joined to the hosts that are known
 * @param configured as Slurm has it
 * @param slurmHosts the nodes that slurm.conf defines, if it was given
 */
public record Networks(
    Optional<NetworkLayout> fabric,
    List<CablingFault> faults,
    Optional<Configured> configured,
    Set<String> slurmHosts) {
  /** A topology.conf or the like, and the name of its file. */
  public record Configured(String source, Network network) {}

  public static Networks of(
      Optional<Network> fabric,
      Optional<Configured> configured,
      Hardware hardware,
      Set<String> slurmHosts) {
    Set<String> known =
        ImmutableSet.<String>builder()
            .addAll(hardware.named().keySet())
            .addAll(slurmHosts)
            .addAll(configured.map(each -> each.network.hosts()).orElse(List.of()))
            .build();
    Optional<NetworkLayout> layout =
        fabric.map(network -> new NetworkLayout(HostJoin.of(network, known, hardware.named())));
    return new Networks(
        layout, layout.map(CablingFault::findAll).orElse(List.of()), configured, slurmHosts);
  }
}
