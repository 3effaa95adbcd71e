package io.topoplan.slurm;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Network;
import io.topoplan.slurm.internal.parse.TopologyConfParser;
import java.nio.file.Path;

/**
 * Reads a network from Slurm's topology.conf, tree or block, or from {@code scontrol show
 * topology}.
 *
 * <p>Slurm lets a host or switch have several parents, as in a fat tree or with a leaf switch for
 * each rail. The {@link Network} keeps all those links.
 */
public final class TopologyConf {
  private TopologyConf() {}

  /**
   * Reads a file and those that it includes.
   *
   * @throws InputException if it cannot be read, or does not describe a network
   */
  public static Network read(Path file) throws InputException {
    return new TopologyConfParser(file.toString(), ConfigFile.read(file)).parse();
  }

  /**
   * Reads a text, such as the output of scontrol.
   *
   * @throws InputException if it does not describe a network
   */
  public static Network read(Source source) throws InputException {
    return new TopologyConfParser(source.name(), ConfigFile.read(source)).parse();
  }
}
