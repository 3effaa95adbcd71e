package io.topoplan.cli.command;

import io.topoplan.audit.Audit;
import io.topoplan.audit.AuditReport;
import io.topoplan.audit.Level;
import io.topoplan.audit.Scope;
import io.topoplan.cli.io.Destination;
import io.topoplan.cli.io.Destination.Result;
import io.topoplan.cli.io.ExitStatus;
import io.topoplan.cli.io.Terminal;
import io.topoplan.cli.option.EvidenceOptions;
import io.topoplan.input.InputException;
import io.topoplan.render.Pictures;
import io.topoplan.render.TextReports;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code topoplan audit}. */
@Command(
    description =
        "Find out why a job is slow, or what is wrong with a node, the fabric or Slurm's"
            + " configuration. It changes nothing.",
    sortOptions = false,
    abbreviateSynopsis = true,
    footerHeading = "%nExamples:%n",
    footer = {
      "  topoplan audit                    # this machine, and all that runs on its GPUs",
      "  topoplan audit --job 4711",
      "  topoplan audit topo.txt --nccl-log job.log",
      "  topoplan audit topo.txt --nccl-tests all_reduce.txt",
      "  topoplan audit gpu01.tar.gz --gres-conf gres.conf --slurm-conf slurm.conf",
      "  topoplan audit --fleet fleet/ --scope node",
      "  ibnetdiscover | topoplan audit --switches -",
      "",
      "Exit status: 0 nothing at the --fail-on level; 1 something; 2 wrong usage, unreadable input,"
          + " or nothing could be checked."
    })
public final class AuditCommand implements Callable<Integer> {
  public enum Format {
    TEXT,
    JSON,
    HTML,
    PROMETHEUS
  }

  public enum FailOn {
    ERROR,
    WARNING,
    NEVER
  }

  @Mixin EvidenceOptions evidence;

  @Option(
      names = "--scope",
      paramLabel = "SCOPE",
      split = ",",
      description = "Only the rules for node, config, job or network. Default: all.")
  List<Scope> scopes = new ArrayList<>();

  @Option(
      names = {"--silence", "--ignore"},
      paramLabel = "RULE",
      split = ",",
      description = "Leave out these rules.")
  List<String> silenced = new ArrayList<>();

  @Option(
      names = "--fail-on",
      paramLabel = "LEVEL",
      description =
          "Exit with 1 on a finding of this level or worse: error, warning (default) or never.")
  FailOn failOn = FailOn.WARNING;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description = "text (default), json, html or prometheus.")
  Format format = Format.TEXT;

  @Option(
      names = "--all",
      description = "List every rule, and all the evidence. JSON and HTML always do.")
  boolean all;

  @Option(
      names = "--out",
      paramLabel = "FILE",
      description =
          "Write the report there, atomically; in a folder, as audit.txt or the like."
              + " Default: - for standard output.")
  String out = Terminal.STANDARD_STREAM;

  @Option(names = "--force", description = "Replace that file if it exists.")
  boolean force;

  private final Terminal terminal;

  public AuditCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws InputException, IOException {
    Set<Scope> wanted = scopes.isEmpty() ? EnumSet.allOf(Scope.class) : EnumSet.copyOf(scopes);
    Audit audit = Audit.create().scopes(wanted);
    silenced.forEach(audit::silence);
    evidence.addTo(audit, wanted, terminal);
    AuditReport report = audit.run();
    Destination destination = new Destination(out, force, terminal);
    TextReports reports = destination.isStandardOutput() ? terminal.reports() : TextReports.plain();
    Result result =
        switch (format) {
          case TEXT ->
              Result.of("audit.txt", all ? reports.wholeAudit(report) : reports.audit(report));
          case JSON -> Result.of("audit.json", report.toJson());
          case HTML -> Result.of("audit.html", Pictures.html(report));
          case PROMETHEUS -> Result.of("audit.prom", reports.prometheus(report));
        };
    destination.write(result);
    if (failOn == FailOn.NEVER) {
      return ExitStatus.DONE;
    }
    if (report.checkedNothing()) {
      terminal.tell(
          "nothing was checked: no rule had the evidence that it needs; the report says what that"
              + " is");
      return ExitStatus.BAD_INPUT;
    }
    return report.has(Level.valueOf(failOn.name())) ? ExitStatus.FOUND_FAULTS : ExitStatus.DONE;
  }
}
