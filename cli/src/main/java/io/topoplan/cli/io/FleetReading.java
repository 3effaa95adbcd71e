package io.topoplan.cli.io;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import io.topoplan.input.InputException;
import io.topoplan.model.Topology;
import io.topoplan.read.Fleet;
import io.topoplan.read.FleetReport;
import io.topoplan.read.UnreadableNode;
import io.topoplan.slurm.HostList;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Reads a fleet's nodes on a few threads, shows progress, and warns of each that is left out. */
public final class FleetReading implements Fleet.Visitor {
  private static final int NODES_PER_REPORT = 25;
  private static final int NODES_PER_THREAD = 4;

  /** A login node has many cores, but many users too. */
  private static final int MAX_THREADS = 8;

  /** Enough heap to read the largest real source. */
  private static final long BYTES_PER_THREAD = 24 << 20;

  private final Terminal terminal;
  private final Fleet.Visitor visitor;
  private final int total;
  private int done;

  private FleetReading(Terminal terminal, Fleet.Visitor visitor, int total) {
    this.terminal = terminal;
    this.visitor = visitor;
    this.total = total;
  }

  public static FleetReport forEach(Path folder, Terminal terminal, Fleet.Visitor visitor)
      throws InputException {
    return forEach(folder, Optional.empty(), terminal, visitor);
  }

  /** Reads the wanted hosts, or else all. The sources of other hosts are not opened. */
  public static FleetReport forEach(
      Path folder, Optional<List<String>> wanted, Terminal terminal, Fleet.Visitor visitor)
      throws InputException {
    Fleet fleet = Fleet.in(folder);
    fleet.skipped().forEach(copy -> terminal.warn("skipped " + copy + ", which is an older copy"));
    fleet
        .strays()
        .forEach(file -> terminal.tell("skipped " + file + ", which is no node's source"));
    Set<String> missing = new LinkedHashSet<>(wanted.orElse(fleet.hosts()));
    List<String> hosts = fleet.hosts().stream().filter(missing::remove).toList();
    checkUsage(missing.isEmpty(), "the fleet has no host %s", HostList.collapse(missing));
    int threads = threads();
    ExecutorService readers =
        Executors.newFixedThreadPool(threads, new ThreadFactoryBuilder().setDaemon(true).build());
    try {
      return fleet.readEach(
          hosts,
          readers,
          threads * NODES_PER_THREAD,
          new FleetReading(terminal, visitor, hosts.size()));
    } finally {
      readers.shutdownNow();
      terminal.clearProgress();
    }
  }

  private static int threads() {
    Runtime runtime = Runtime.getRuntime();
    long byMemory = Math.max(1, runtime.maxMemory() / BYTES_PER_THREAD);
    return (int) Math.min(Math.min(runtime.availableProcessors(), MAX_THREADS), byMemory);
  }

  @Override
  public void visit(String host, Topology node) throws InputException {
    terminal.warnOfSkipped(node);
    visitor.visit(host, node);
    count();
  }

  @Override
  public void unreadable(UnreadableNode node) {
    terminal.warn("host " + node.host() + " cannot be used: " + node.cause());
    visitor.unreadable(node);
    count();
  }

  private void count() {
    if (++done % NODES_PER_REPORT == 0) {
      terminal.showProgress("read " + done + " of " + total + " nodes");
    }
  }
}
