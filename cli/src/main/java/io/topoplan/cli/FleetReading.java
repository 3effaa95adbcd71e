package io.topoplan.cli;

import io.topoplan.read.Fleet;
import io.topoplan.input.InputException;
import java.util.List;
import java.nio.file.Path;
import io.topoplan.model.Topology;

/** Reads a fleet's nodes one by one, and says how far it has come. */
final class FleetReading {
  private static final int NODES_PER_REPORT = 500;

  /** Takes one node, which bears its host's name. */
  interface Visitor {
    void visit(String host, Topology node) throws InputException;
  }

  private FleetReading() {}

  static void forEach(Path folder, Terminal terminal, Visitor visitor) throws InputException {
    Fleet fleet = Fleet.in(folder);
    List<String> hosts = fleet.hosts();
    for (int done = 1; done <= hosts.size(); done++) {
      visitor.visit(hosts.get(done - 1), fleet.read(hosts.get(done - 1)));
      if (done % NODES_PER_REPORT == 0) {
        terminal.tell("read " + done + " of " + hosts.size() + " nodes");
      }
    }
  }
}
