package io.topoplan.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.topoplan.cli.io.OutputFiles;
import io.topoplan.cli.io.Terminal;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Starts topoplan as a process. */
public final class Main {
  private Main() {}

  /** Runs one command and exits with its status. */
  public static void main(String[] args) {
    // picocli would search every jar for Groovy, and load converters for types that no option has.
    System.setProperty("picocli.disable.closures", "true");
    System.setProperty("picocli.converters.excludes", "java\\.(sql|time)\\..*");
    // System.out hides a full disk or a closed pipe, and encodes by the locale.
    Terminal terminal =
        new Terminal(
            System.in,
            new FileOutputStream(FileDescriptor.out),
            new PrintWriter(new OutputStreamWriter(System.err, UTF_8), true),
            Terminal.wantsColour(System.getenv(), isTerminal(1)),
            System.getenv());
    if (isTerminal(2)) {
      terminal.enableProgress();
    }
    Thread onSignal =
        new Thread(
            () -> {
              OutputFiles.stop();
              terminal.tell("interrupted");
            });
    Runtime.getRuntime().addShutdownHook(onSignal);
    int status;
    try {
      status = Topoplan.run(terminal, args);
    } catch (RuntimeException | Error e) {
      // Left to the JVM, this would exit with 1, which means a finding and can drain a node.
      status = Topoplan.report(e, List.of(args).contains("--debug"), terminal);
    }
    try {
      Runtime.getRuntime().removeShutdownHook(onSignal);
      System.exit(status);
    } catch (IllegalStateException alreadyEnding) {
      // The signal sets the exit status.
    }
  }

  /** Asks procfs, since Java can tell only whether both stdin and stdout are a terminal. */
  private static boolean isTerminal(int descriptor) {
    try {
      String device = Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor)).toString();
      return device.startsWith("/dev/pts/") || device.startsWith("/dev/tty");
    } catch (IOException noProcfs) {
      return false;
    }
  }
}
