package io.topoplan.cli.io;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.input.InputException;
import io.topoplan.model.Topology;
import io.topoplan.read.Fleet;
import io.topoplan.slurm.HostList;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Reads a fleet's nodes one by one, and reports progress and the nodes that fail. */
public final class FleetReading {
  private static final int NODES_PER_REPORT = 500;
  private static final int MAX_FAILURES_SHOWN = 20;

  /** Receives each host and its node. */
  public interface Visitor {
    void visit(String host, Topology node) throws InputException;
  }

  private final Path folder;
  private int failures;

  private FleetReading(Path folder) {
    this.folder = folder;
  }

  public static FleetReading forEach(Path folder, Terminal terminal, Visitor visitor)
      throws InputException {
    return forEach(folder, Optional.empty(), terminal, visitor);
  }

  /** Reads the wanted hosts, or else all. A broken source of another host does no harm. */
  public static FleetReading forEach(
      Path folder, Optional<List<String>> wanted, Terminal terminal, Visitor visitor)
      throws InputException {
    FleetReading reading = new FleetReading(folder);
    Fleet fleet = Fleet.in(folder);
    fleet.skipped().forEach(copy -> terminal.warn("skipped " + copy + ", which is an older copy"));
    Set<String> missing = new LinkedHashSet<>(wanted.orElse(fleet.hosts()));
    List<String> hosts = fleet.hosts().stream().filter(missing::remove).toList();
    checkUsage(missing.isEmpty(), "the fleet has no host %s", HostList.collapse(missing));
    for (int done = 1; done <= hosts.size(); done++) {
      try {
        Topology node = fleet.read(hosts.get(done - 1));
        terminal.warnOfSkipped(node);
        visitor.visit(hosts.get(done - 1), node);
      } catch (InputException e) {
        if (++reading.failures <= MAX_FAILURES_SHOWN) {
          terminal.tell(String.valueOf(e.getMessage()));
        }
      }
      if (done % NODES_PER_REPORT == 0) {
        terminal.tell("read " + done + " of " + hosts.size() + " nodes");
      }
    }
    return reading;
  }

  /** Throws if any node could not be read. */
  public void orThrow() throws InputException {
    if (failures > 0) {
      throw new InputException(
          folder.toString(),
          failures + " of its nodes cannot be used; fix them, or move their sources away");
    }
  }
}
