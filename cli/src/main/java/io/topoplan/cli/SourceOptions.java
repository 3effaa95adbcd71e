package io.topoplan.cli;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Topology;
import io.topoplan.read.TopologyReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The arguments that say which node to read. */
final class SourceOptions {
  private static final String STDIN = "-";

  @Parameters(
      paramLabel = "SOURCE",
      description =
          "A file, folder or archive, or - for standard input, recognised by its content. Several"
              + " describe one node together. Default: this machine.")
  List<String> names = new ArrayList<>();

  @Mixin HostOptions host;

  void checkNone(String option) {
    if (!names.isEmpty()) {
      throw new IllegalArgumentException("give either " + option + " or a SOURCE, not both");
    }
  }

  Topology read(Terminal terminal) throws InputException {
    if (names.isEmpty()) {
      return host.host().topology();
    }
    List<Source> sources = new ArrayList<>();
    for (String name : new LinkedHashSet<>(names)) {
      sources.add(
          name.equals(STDIN)
              ? Source.read("standard input", terminal.in())
              : Source.read(Path.of(name)));
    }
    return TopologyReader.read(sources);
  }
}
