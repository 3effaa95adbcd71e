package io.topoplan.cli;

import io.topoplan.host.Capture;
import io.topoplan.input.InputException;
import io.topoplan.model.Topology;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code topoplan capture}. */
@Command(
    description =
        "Save this machine's raw sources as one small archive, to read anywhere. It needs no root,"
            + " and leaves out serial numbers and MAC addresses.",
    sortOptions = false,
    footerHeading = "%nExamples:%n",
    footer = {
      "  topoplan capture --out node.tar.gz",
      "  srun -N16 --ntasks-per-node=1 --exclusive --gres=gpu:8 topoplan capture --out fleet/",
      "  ssh gpu01 topoplan capture --out - | topoplan show -"
    })
final class CaptureCommand implements Callable<Integer> {
  @Option(
      names = "--out",
      paramLabel = "FILE",
      description =
          "The archive; or a folder, to get HOST.tar.gz there; or - for standard output. Default:"
              + " the current folder.")
  String out = "./";

  @Option(names = "--force", description = "Replace the archive if it exists.")
  boolean force;

  @Option(
      names = "--processes",
      description =
          "Also observe the processes that use GPUs or belong to jobs, for an audit elsewhere.")
  boolean processes;

  @Option(
      names = "--pid",
      paramLabel = "PID",
      split = ",",
      description = "The same, with this process and its descendants in any case.")
  List<Long> pids = new ArrayList<>();

  @Mixin HostOptions host;

  private final Terminal terminal;

  CaptureCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws InputException, IOException {
    Capture capture =
        processes || !pids.isEmpty()
            ? host.host().captureWithProcesses(Set.copyOf(pids))
            : host.host().capture();
    Topology topology = capture.topology();
    terminal.warnOf(topology);
    if (out.equals("-")) {
      capture.writeTo(terminal.out());
      return ExitStatus.DONE;
    }
    Path file = Path.of(out);
    if (out.endsWith("/") || Files.isDirectory(file)) {
      // The short name, by which Slurm knows a node.
      String name = topology.hostName().orElse("").replaceAll("\\..*|[^\\w-]", "");
      file = file.resolve((name.isEmpty() ? "node" : name) + ".tar.gz").normalize();
    }
    ByteArrayOutputStream archive = new ByteArrayOutputStream();
    capture.writeTo(archive);
    OutputFiles.write(Map.of(file, archive.toByteArray()), force);
    terminal.tell("wrote " + file + " (" + terminal.reports().headline(topology) + ")");
    return ExitStatus.DONE;
  }
}
