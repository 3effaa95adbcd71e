package io.topoplan.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static picocli.CommandLine.Help.defaultColorScheme;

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
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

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
      "After unpacking, `topoplan --prepare` makes the cache with which Java starts sooner.",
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

  private Topoplan() {}

  public static int run(Terminal terminal, String... args) {
    return commandLine(terminal, args.length > 0 ? args[0] : null).execute(args);
  }

  /** Builds the parser: for the subcommand that the first word names, or else for all. */
  public static CommandLine commandLine(Terminal terminal, @Nullable String firstWord) {
    Topoplan top = new Topoplan();
    CommandLine commandLine = new CommandLine(top);
    Map<String, Supplier<Object>> commands = commands(terminal);
    // Reflecting on a command is most of the start-up time, so only the one asked for is built.
    if (commands.containsKey(firstWord)) {
      commands.keySet().retainAll(Collections.singleton(firstWord));
    }
    commands.forEach((name, command) -> commandLine.addSubcommand(name, command.get()));
    Converters.register(commandLine);
    Converters.registerEnum(commandLine, AuditCommand.Format.class);
    Converters.registerEnum(commandLine, AuditCommand.FailOn.class);
    Converters.registerEnum(commandLine, ShowCommand.Format.class);
    String release = Topoplan.class.getPackage().getImplementationVersion();
    commandLine.getCommandSpec().version("topoplan " + release);
    return commandLine
        .setExpandAtFiles(false)
        .setColorScheme(defaultColorScheme(terminal.colour() ? Ansi.ON : Ansi.OFF))
        .setUsageHelpWidth(100)
        .setUsageHelpLongOptionsMaxWidth(26)
        .setOut(new PrintWriter(new OutputStreamWriter(terminal.out(), UTF_8), true))
        .setErr(terminal.err())
        .setParameterExceptionHandler((failure, unused) -> wrongUsage(failure, terminal))
        .setExecutionExceptionHandler((e, command, parsed) -> report(e, top.debug, terminal));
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

  private static int wrongUsage(ParameterException failure, Terminal terminal) {
    CommandLine command = failure.getCommandLine();
    boolean mayLackDashes =
        failure instanceof UnmatchedArgumentException && command.getCommand() instanceof RunCommand;
    String hint = mayLackDashes ? "; the command and its options must follow --" : "";
    terminal.tell(failure.getMessage() + hint);
    UnmatchedArgumentException.printSuggestions(failure, terminal.err());
    terminal.err().println("Try '" + command.getCommandSpec().qualifiedName() + " --help'.");
    return ExitStatus.BAD_INPUT;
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
      String bug = "This is a bug in topoplan, not in what you gave it; --debug shows where";
      terminal.tell("internal error: " + failure + ". " + bug);
      status = ExitStatus.INTERNAL_ERROR;
    }
    if (debug) {
      failure.printStackTrace(terminal.err());
    }
    return status;
  }
}
