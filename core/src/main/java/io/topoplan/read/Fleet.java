package io.topoplan.read;

import io.topoplan.input.InputException;
import io.topoplan.model.Topology;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SortedMap;

/**
 * A folder with the sources of many nodes, each named after its host: {@code gpu01.tar.gz}, {@code
 * gpu02.xml}, a folder {@code gpu03}, or {@code gpu04.txt} with {@code gpu04.lscpu.txt}.
 *
 * <p>Nodes are read one at a time, so that a fleet of any size fits in memory.
 */
public final class Fleet {
  private final SortedMap<String, List<Path>> sources;
  private final List<Path> skipped;

  private Fleet(FleetNames names) {
    this.sources = names.byHost;
    this.skipped = List.copyOf(names.backups);
  }

  /**
   * Lists the folder. Names that start with a dot are left out.
   *
   * @throws InputException if it cannot be listed, or is empty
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
    if (files.isEmpty()) {
      throw new InputException(
          folder.toString(),
          "has no sources; `topoplan capture --out " + folder + "` on each node fills it");
    }
    Collections.sort(files);
    return new Fleet(new FleetNames(files));
  }

  /** Returns the backups and older captures that are not read, as their hosts have others. */
  public List<Path> skipped() {
    return skipped;
  }

  /** Returns the names of the hosts, sorted. */
  public List<String> hosts() {
    return List.copyOf(sources.keySet());
  }

  /**
   * Reads one host's sources. The topology gets that name, even if they hold another.
   *
   * @throws InputException if they cannot be used
   */
  public Topology read(String host) throws InputException {
    List<Path> files = sources.get(host);
    if (files == null) {
      throw new IllegalArgumentException("the fleet has no host " + host);
    }
    return TopologyReader.read(files.get(0), files.stream().skip(1).toArray(Path[]::new))
        .toBuilder()
        .hostName(host)
        .build();
  }
}
