package io.topoplan.slurm;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Network;
import io.topoplan.slurm.internal.parse.TopologyConfParser;
import io.topoplan.slurm.internal.parse.TopologyYaml;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Reads a network from Slurm's topology.conf or topology.yaml, or from {@code scontrol show
 * topology}. A ring or a torus becomes one switch.
 *
 * <p>Slurm lets a host or switch have several parents, as in a fat tree or with a leaf switch for
 * each rail. The {@link Network} keeps all those links.
 */
public final class TopologyConf {
  private TopologyConf() {}

  /** Returns the topology.yaml beside a slurm.conf or else, as Slurm does, its topology.conf. */
  public static Optional<Path> beside(Path slurmConf) {
    return Stream.of("topology.yaml", "topology.conf")
        .map(slurmConf::resolveSibling)
        .filter(Files::isRegularFile)
        .findFirst();
  }

  /**
   * Reads a file and those that it includes.
   *
   * @throws InputException if it cannot be read, or does not describe a network
   */
  public static Network read(Path file) throws InputException {
    return read(Source.read(file));
  }

  /**
   * Reads a text, such as the output of scontrol.
   *
   * @throws InputException if it does not describe a network
   */
  public static Network read(Source source) throws InputException {
    String text = source.text();
    List<ConfigLine> lines =
        TopologyYaml.isOne(text)
            ? TopologyYaml.read(source.name(), text)
            : ConfigFile.read(source).lines();
    return new TopologyConfParser(source.name(), lines).parse();
  }
}
