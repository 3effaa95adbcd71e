package io.topoplan.cli.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.topoplan.cli.io.Destination;
import io.topoplan.cli.io.ExitStatus;
import io.topoplan.cli.io.Terminal;
import io.topoplan.cli.option.MachineOptions;
import io.topoplan.host.internal.capture.Capture;
import io.topoplan.host.internal.capture.Machine;
import io.topoplan.input.InputException;
import io.topoplan.model.Topology;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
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
public final class CaptureCommand implements Callable<Integer> {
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
          "Also observe the processes that use GPUs or belong to jobs, for an audit elsewhere. Only"
              + " the archive's owner can then read it.")
  boolean processes;

  @Option(
      names = "--pid",
      paramLabel = "PID",
      split = ",",
      description = "Observe this process and its descendants, in addition to any --processes.")
  List<Long> pids = new ArrayList<>();

  @Mixin MachineOptions local;

  private final Terminal terminal;

  public CaptureCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws InputException, IOException {
    Destination destination = new Destination(out, force, terminal);
    Machine machine = local.machine();
    Capture capture =
        processes
            ? machine.captureWithProcesses(Set.copyOf(pids))
            : pids.isEmpty() ? machine.capture() : machine.captureWithOnly(Set.copyOf(pids));
    Topology topology = capture.topology();
    terminal.warnOf(topology);
    ByteArrayOutputStream archive = new ByteArrayOutputStream();
    capture.writeTo(archive);
    String name = fileName(topology.hostName().orElse("node"));
    boolean isPrivate = processes || !pids.isEmpty();
    Path file = destination.write(new Destination.Result(name, archive.toByteArray(), isPrivate));
    if (!destination.isStandardOutput()) {
      terminal.tell(
          "wrote " + file.normalize() + " (" + terminal.reports().headline(topology) + ")");
    }
    return ExitStatus.DONE;
  }

  /**
   * Returns the archive's name: the whole host name, escaped as in a URL, so that no two hosts have
   * the same file and none is hidden.
   */
  public static String fileName(String host) {
    return URLEncoder.encode(host, UTF_8).replaceFirst("^\\.", "%2E") + ".tar.gz";
  }
}
