package io.topoplan.cli.option;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.cli.io.FleetReading;
import io.topoplan.cli.io.Terminal;
import io.topoplan.input.InputException;
import io.topoplan.read.Fleet;
import io.topoplan.read.FleetReport;
import io.topoplan.slurm.HostList;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The --nodes option, with the options that describe those hosts' hardware. */
public final class HostListOptions {
  public @Mixin NodeOptions nodes;

  @Option(
      names = "--nodes",
      paramLabel = "HOSTLIST",
      description = "The hosts, all identical to the SOURCE. With --fleet, the only ones to use.")
  @Nullable String hostList;

  /** Returns the hosts of --nodes, if that is given. */
  public Optional<List<String>> hosts() {
    Optional<List<String>> hosts =
        Optional.ofNullable(hostList)
            .map(list -> HostList.expand(list).stream().map(HostList::checkName).toList());
    checkUsage(!hosts.equals(Optional.of(List.of())), "--nodes names no host");
    return hosts;
  }

  /** Reads the hosts of a fleet: those of --nodes, which must all be there, or else all. */
  public FleetReport readFleet(Path folder, Terminal terminal, Fleet.Visitor visitor)
      throws InputException {
    return FleetReading.forEach(folder, hosts(), terminal, visitor);
  }
}
