package io.topoplan.read;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.Lists;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Topology;
import io.topoplan.read.internal.source.Sources;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Reads one node from one or more sources, each recognised by its content.
 *
 * <pre>{@code
 * Topology node = TopologyReader.read(Path.of("topo.txt"), Path.of("lscpu.txt"));
 * }</pre>
 *
 * <p>The sources complete each other, in any order. One text may hold the output of several
 * commands with prose between, as a bug report does.
 */
public final class TopologyReader {
  private TopologyReader() {}

  /**
   * Reads the node that the files, folders and archives describe together.
   *
   * @throws InputException if one cannot be used, or two cannot be the same machine
   */
  public static Topology read(Path first, Path... others) throws InputException {
    List<Source> sources = new ArrayList<>();
    for (Path path : Lists.asList(first, others)) {
      sources.add(Source.read(path));
    }
    return read(sources);
  }

  /**
   * Reads the node that a text describes, such as the output of {@code nvidia-smi topo -m}.
   *
   * @throws InputException if it cannot be used
   */
  public static Topology parse(String text) throws InputException {
    return read(List.of(Source.of("text", text)));
  }

  /**
   * Reads the node that the sources describe together.
   *
   * @throws InputException if one cannot be used, or two cannot be the same machine
   */
  public static Topology read(List<Source> sources) throws InputException {
    checkArgument(!sources.isEmpty(), "at least one source is needed");
    return Sources.read(sources);
  }
}
