package io.topoplan.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.topoplan.audit.Audit;
import io.topoplan.audit.AuditReport;
import io.topoplan.audit.Level;
import io.topoplan.audit.Scope;
import io.topoplan.input.InputException;
import io.topoplan.render.Pictures;
import io.topoplan.render.TextReports;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code topoplan audit}. */
@Command(
    description =
        "Find out why a job is slow, or what is wrong with a node or with Slurm's configuration. It"
            + " changes nothing.",
    sortOptions = false,
    abbreviateSynopsis = true,
    footerHeading = "%nExamples:%n",
    footer = {
      "  topoplan audit                    # this machine, and all that runs on its GPUs",
      "  topoplan audit --job 4711",
      "  topoplan audit topo.txt --nccl-log job.log",
      "  topoplan audit gpu01.tar.gz --gres-conf gres.conf --slurm-conf slurm.conf",
      "  topoplan audit --fleet fleet/ --scope node",
      "",
      "Exit status: 0 nothing at the --fail-on level; 1 something; 2 wrong usage or unreadable"
          + " input."
    })
final class AuditCommand implements Callable<Integer> {
  enum Format {
    TEXT,
    JSON,
    HTML,
    PROMETHEUS
  }

  enum FailOn {
    ERROR,
    WARNING,
    NEVER
  }

  @Mixin EvidenceOptions evidence;

  @Option(
      names = "--scope",
      paramLabel = "SCOPE",
      split = ",",
      description = "Only the rules for node, config or job. Default: all.")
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
      names = "--out",
      paramLabel = "FILE",
      description = "Write the report there, whole or not at all.")
  @Nullable Path out;

  @Option(names = "--force", description = "Replace that file if it exists.")
  boolean force;

  private final Terminal terminal;

  AuditCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws InputException, IOException {
    Set<Scope> wanted = scopes.isEmpty() ? EnumSet.allOf(Scope.class) : EnumSet.copyOf(scopes);
    Audit audit = Audit.create().scopes(wanted);
    silenced.forEach(audit::silence);
    evidence.addTo(audit, wanted, terminal);
    AuditReport report = audit.run();
    TextReports reports = out == null ? terminal.reports() : TextReports.plain();
    String text =
        switch (format) {
          case TEXT -> reports.audit(report);
          case JSON -> report.toJson();
          case HTML -> Pictures.html(report);
          case PROMETHEUS -> reports.prometheus(report);
        };
    if (out == null) {
      terminal.print(text);
    } else {
      OutputFiles.write(Map.of(out, text.getBytes(UTF_8)), force);
    }
    return failOn != FailOn.NEVER && report.has(Level.valueOf(failOn.name()))
        ? ExitStatus.FOUND_FAULTS
        : ExitStatus.DONE;
  }
}
