package io.topoplan.cli.option;

import io.topoplan.cli.io.Terminal;
import io.topoplan.host.internal.capture.Machine;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Topology;
import io.topoplan.read.TopologyReader;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The arguments that say which node to read. */
public final class SourceOptions {
  @Parameters(
      paramLabel = "SOURCE",
      description =
          "Saved output of `nvidia-smi topo -m`, amd-smi, lscpu, lstopo, `topoplan capture` or the"
              + " like; - for standard input. Several describe one node together. Default: this"
              + " machine.")
  public List<String> names = new ArrayList<>();

  @Mixin MachineOptions local;

  public Topology read(Terminal terminal) throws InputException {
    return names.isEmpty()
        ? local.machine().capture().topology()
        : TopologyReader.read(open(terminal));
  }

  /** Returns this machine, unless sources are named. */
  public Optional<Machine> live() {
    return names.isEmpty() ? Optional.of(local.machine()) : Optional.empty();
  }

  List<Source> open(Terminal terminal) throws InputException {
    List<Source> sources = new ArrayList<>();
    for (String name : new LinkedHashSet<>(names)) {
      sources.add(terminal.open(name));
    }
    return sources;
  }
}
