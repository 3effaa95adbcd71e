package io.topoplan.cli;

import io.topoplan.input.InputException;
import io.topoplan.json.TopologyJson;
import io.topoplan.model.Topology;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code topoplan show}. */
@Command(
    description =
        "Describe a node: what is linked to what, what is near each GPU, what is unknown.",
    sortOptions = false,
    abbreviateSynopsis = true,
    footerHeading = "%nExamples:%n",
    footer = {
      "  nvidia-smi topo -m | topoplan show -",
      "  topoplan show topo.txt lscpu.txt --format json"
    })
final class ShowCommand implements Callable<Integer> {
  enum Format {
    TEXT,
    JSON,
    MATRIX
  }

  @Mixin SourceOptions sources;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description = "text (default), json or matrix.")
  Format format = Format.TEXT;

  private final Terminal terminal;

  ShowCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws InputException, IOException {
    Topology topology = sources.read(terminal);
    terminal.print(
        switch (format) {
          case TEXT -> terminal.reports().summary(topology);
          case JSON -> TopologyJson.write(topology);
          case MATRIX -> terminal.reports().matrix(topology);
        });
    return ExitStatus.DONE;
  }
}
