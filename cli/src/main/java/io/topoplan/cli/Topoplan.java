package io.topoplan.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.topoplan.cli.command.AuditCommand;
import io.topoplan.cli.command.CaptureCommand;
import io.topoplan.cli.command.PlanCommand;
import io.topoplan.cli.command.RunCommand;
import io.topoplan.cli.command.ShowCommand;
import io.topoplan.cli.command.SlurmCommand;
import io.topoplan.cli.io.ExitStatus;
import io.topoplan.cli.io.OutputFailure;
import io.topoplan.cli.io.Terminal;
import io.topoplan.cli.option.Converters;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.nio.file.InvalidPathException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;

/** The top command, and the one place where failures become a line and an exit status. */
@Command(
    name = "topoplan",
    description = "Plan and audit which GPUs, cores, memory and NICs the ranks of a job get.",
    synopsisSubcommandLabel = "COMMAND",
    footerHeading = "%nExamples:%n",
    footer = {
      "  nvidia-smi topo -m > topo.txt",
      "  topoplan show topo.txt",
      "  topoplan plan topo.txt --ranks 4",
      "",
      "Exit status: 0 done; 1 the job does not fit, or the audit found something; 2 wrong usage or"
          + " unreadable input; 70 a bug in topoplan."
    })
public final class Topoplan {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  @Option(names = "--version", versionHelp = true, description = "Show the version.")
  boolean version;

  @Option(
      names = "--debug",
      scope = ScopeType.INHERIT,
      description = "Show a stack trace with an error.")
  boolean debug;

  private final Terminal terminal;

  private Topoplan(Terminal terminal) {
    this.terminal = terminal;
  }

  public static int run(Terminal terminal, String... args) {
    return commandLine(terminal, args.length > 0 ? args[0] : null).execute(args);
  }

  public static CommandLine commandLine(Terminal terminal, @Nullable String firstWord) {
    Topoplan top = new Topoplan(terminal);
    CommandLine commandLine = new CommandLine(top);
    Map<String, Supplier<Object>> commands = commands(terminal);
    // Reflecting on a command is most of the start-up time, so only the one asked for is built.
    String asked = commands.containsKey(firstWord) ? firstWord : null;
    commands.forEach(
        (name, command) -> {
          if (asked == null || asked.equals(name)) {
            commandLine.addSubcommand(name, command.get());
          }
        });
    Converters.register(commandLine);
    Converters.registerEnum(commandLine, AuditCommand.Format.class);
    Converters.registerEnum(commandLine, AuditCommand.FailOn.class);
    Converters.registerEnum(commandLine, ShowCommand.Format.class);
    commandLine
        .getCommandSpec()
        .version("topoplan " + Topoplan.class.getPackage().getImplementationVersion());
    return commandLine
        .setExpandAtFiles(false)
        .setColorScheme(
            CommandLine.Help.defaultColorScheme(
                terminal.colour() ? CommandLine.Help.Ansi.ON : CommandLine.Help.Ansi.OFF))
        .setUsageHelpWidth(100)
        .setUsageHelpLongOptionsMaxWidth(26)
        .setOut(new PrintWriter(new OutputStreamWriter(terminal.out(), UTF_8), true))
        .setErr(terminal.err())
        .setParameterExceptionHandler((failure, unused) -> top.wrongUsage(failure))
        .setExecutionExceptionHandler((failure, command, parsed) -> top.failed(failure));
  }

  private static Map<String, Supplier<Object>> commands(Terminal terminal) {
    Map<String, Supplier<Object>> commands = new LinkedHashMap<>();
    commands.put("show", () -> new ShowCommand(terminal));
    commands.put("plan", () -> new PlanCommand(terminal));
    commands.put("run", () -> new RunCommand(terminal));
    commands.put("slurm", () -> new SlurmCommand(terminal));
    commands.put("audit", () -> new AuditCommand(terminal));
    commands.put("capture", () -> new CaptureCommand(terminal));
    return commands;
  }

  private int wrongUsage(ParameterException failure) {
    boolean mayBeTheCommands =
        failure instanceof CommandLine.UnmatchedArgumentException
            && failure.getCommandLine().getCommand() instanceof RunCommand;
    terminal.tell(
        failure.getMessage()
            + (mayBeTheCommands ? "; the command and its options must follow --" : ""));
    CommandLine.UnmatchedArgumentException.printSuggestions(failure, terminal.err());
    terminal
        .err()
        .println("Try '" + failure.getCommandLine().getCommandSpec().qualifiedName() + " --help'.");
    return ExitStatus.BAD_INPUT;
  }

  private int failed(Exception failure) {
    return report(failure, debug, terminal);
  }

  /** Says in one line what went wrong and whose fault that is, and returns the exit status. */
  static int report(Throwable failure, boolean debug, Terminal terminal) {
    int status = ExitStatus.BAD_INPUT;
    if (failure instanceof InputException
        || failure instanceof UsageException
        || failure instanceof OutputFailure
        || failure instanceof InvalidPathException) {
      terminal.tell(String.valueOf(failure.getMessage()));
    } else if (failure instanceof IOException) {
      terminal.tell("cannot write the result: " + failure.getMessage());
    } else if (failure instanceof OutOfMemoryError) {
      terminal.tell("out of memory; TOPOPLAN_JAVA_OPTS=-Xmx4g allows Java more");
    } else {
      terminal.tell(
          "internal error: "
              + failure
              + ". This is a bug in topoplan, not in what you gave it; --debug shows where");
      status = ExitStatus.INTERNAL_ERROR;
    }
    if (debug) {
      failure.printStackTrace(terminal.err());
    }
    return status;
  }
}
