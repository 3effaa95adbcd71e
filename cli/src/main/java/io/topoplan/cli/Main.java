package io.topoplan.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import picocli.CommandLine;

/** Starts topoplan as a process. */
public final class Main {
  private Main() {}

  /** Runs one command and exits with its status. */
  public static void main(String[] args) {
    // System.out hides a full disk or a closed pipe, and encodes by the locale.
    Terminal terminal =
        new Terminal(
            System.in,
            new FileOutputStream(FileDescriptor.out),
            new PrintWriter(new OutputStreamWriter(System.err, UTF_8), true),
            Terminal.wantsColour(System.getenv(), CommandLine.Help.Ansi.AUTO.enabled()),
            System.getenv());
    System.exit(Topoplan.run(terminal, args));
  }
}
