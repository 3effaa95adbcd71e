package io.topoplan.read;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.Uninterruptibles;
import io.topoplan.input.InputException;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostNames;
import io.topoplan.read.internal.source.DeadNodes;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/**
 * A folder with the sources of many nodes, each named after its host: {@code gpu01.tar.gz}, {@code
 * gpu02.xml}, a folder {@code gpu03}, or {@code gpu04.txt} with {@code gpu04.lscpu.txt}.
 *
 * <p>Nodes are read one or a few at a time, so that a fleet of any size fits in memory.
 */
public final class Fleet {
  /** Receives the nodes of a fleet as they are read. */
  @FunctionalInterface
  public interface Visitor {
    /**
     * Takes a node that was read.
     *
     * @throws InputException to have the node counted as unreadable
     */
    void visit(String host, Topology node) throws InputException;

    /** Hears at once of a node that {@link FleetReport#unreadable} will list. */
    default void unreadable(UnreadableNode node) {}
  }

  private final Path folder;
  private final List<Path> strays;
  private final SortedMap<String, List<Path>> sources;
  private final List<Path> skipped;

  private Fleet(Path folder, FleetNames names, List<Path> strays) {
    this.folder = folder;
    this.strays = strays;
    this.sources = names.byHost;
    this.skipped = List.copyOf(names.backups);
  }

  /**
   * Lists the folder. Names that start with a dot are left out.
   *
   * @throws InputException if it cannot be listed, or has no sources
   */
  public static Fleet in(Path folder) throws InputException {
    if (Files.isRegularFile(folder)) {
      throw new InputException(folder.toString(), "is a file, not a folder of sources");
    }
    List<Path> files = new ArrayList<>();
    try (DirectoryStream<Path> listing = Files.newDirectoryStream(folder, "[!.]*")) {
      listing.forEach(files::add);
    } catch (IOException e) {
      throw new InputException(folder.toString(), e);
    }
    Collections.sort(files);
    List<Path> strays = files.stream().filter(StrayFiles::isStray).toList();
    files.removeAll(strays);
    if (files.isEmpty()) {
      throw new InputException(
          folder.toString(),
          "has no sources; `topoplan capture --out " + folder + "` on each node fills it");
    }
    return new Fleet(folder, new FleetNames(files), strays);
  }

  /** Returns the backups and older captures that are not read, as their hosts have others. */
  public List<Path> skipped() {
    return skipped;
  }

  /** Returns the files that are clearly no node's source, such as a README or a script. */
  public List<Path> strays() {
    return strays;
  }

  /** Returns the names of the hosts, sorted. */
  public List<String> hosts() {
    return List.copyOf(sources.keySet());
  }

  /**
   * Reads one host's sources. The topology gets that name, even if they hold another.
   *
   * @throws InputException if they cannot be used, or show that the GPU driver did not answer
   */
  public Topology read(String host) throws InputException {
    List<Path> files = filesOf(host);
    Topology node = TopologyReader.read(files.get(0), files.stream().skip(1).toArray(Path[]::new));
    Optional<String> failure = DeadNodes.driverFailure(node);
    if (failure.isPresent()) {
      throw new InputException(
          files.get(0).toString(), "the GPU driver did not answer: " + failure.get());
    }
    return node.withHostName(host);
  }

  /**
   * Reads every host, and goes on past those that cannot be read.
   *
   * @throws InputException if none can be
   */
  public FleetReport readEach(Visitor visitor) throws InputException {
    return readEach(sources.keySet(), visitor);
  }

  /**
   * Reads some of the {@link #hosts}, and goes on past those that cannot be read.
   *
   * @throws InputException if none can be
   */
  public FleetReport readEach(Collection<String> hosts, Visitor visitor) throws InputException {
    return readEach(hosts, Runnable::run, 1, visitor);
  }

  /**
   * Reads some of the {@link #hosts} on the caller's executor, and goes on past those that cannot
   * be read. The visitor still gets them on the calling thread, in the order of their names.
   *
   * @param atOnce how many nodes may be in memory, being read or waiting for the visitor
   * @throws InputException if none can be read
   */
  public FleetReport readEach(
      Collection<String> hosts, Executor executor, int atOnce, Visitor visitor)
      throws InputException {
    checkArgument(atOnce > 0, "at least one node must be read at once: %s", atOnce);
    SortedSet<String> sorted = new TreeSet<>(hosts);
    Iterator<String> unstarted = sorted.iterator();
    Queue<Future<Topology>> started = new ArrayDeque<>();
    List<String> read = new ArrayList<>();
    List<UnreadableNode> unreadable = new ArrayList<>();
    for (String host : sorted) {
      while (started.size() < atOnce && unstarted.hasNext()) {
        String next = unstarted.next();
        FutureTask<Topology> task = new FutureTask<>(() -> read(next));
        executor.execute(task);
        started.add(task);
      }
      try {
        visitor.visit(host, result(started.remove()));
        read.add(host);
      } catch (InputException e) {
        UnreadableNode node = unreadable(host, e);
        unreadable.add(node);
        visitor.unreadable(node);
      }
    }
    if (read.isEmpty()) {
      String first = unreadable.isEmpty() ? "" : "; the first is " + unreadable.get(0).cause();
      throw new InputException(folder.toString(), "none of its nodes can be used" + first);
    }
    return FleetReport.of(folder, read, unreadable);
  }

  private static Topology result(Future<Topology> reading) throws InputException {
    try {
      return requireNonNull(Uninterruptibles.getUninterruptibly(reading));
    } catch (ExecutionException e) {
      Throwable cause = requireNonNull(e.getCause());
      Throwables.throwIfInstanceOf(cause, InputException.class);
      Throwables.throwIfUnchecked(cause);
      throw new AssertionError(cause);
    }
  }

  private List<Path> filesOf(String host) {
    List<Path> files = sources.get(host);
    if (files == null) {
      throw new IllegalArgumentException("the fleet has no host " + host);
    }
    return files;
  }

  private UnreadableNode unreadable(String host, InputException failure) {
    List<Path> files = filesOf(host);
    Optional<Path> blamed =
        files.stream().filter(file -> (failure.source() + "/").startsWith(file + "/")).findFirst();
    Path file = blamed.orElse(files.get(0));
    String cause =
        blamed.isPresent()
            ? failure.getMessage()
            : new InputException(file.toString(), failure.problem()).getMessage();
    String name =
        DeadNodes.hostName(file).map(HostNames::shortName).filter(this::isNewName).orElse(host);
    return UnreadableNode.of(name, host, file, String.valueOf(cause));
  }

  private boolean isNewName(String shortName) {
    return sources.keySet().stream().map(HostNames::shortName).noneMatch(shortName::equals);
  }
}
