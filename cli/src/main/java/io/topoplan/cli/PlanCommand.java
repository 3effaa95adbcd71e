package io.topoplan.cli;

import io.topoplan.render.Pictures;

import io.topoplan.input.InputException;
import io.topoplan.json.PlanJson;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Topology;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Refusal;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code topoplan plan}. */
@Command(
    description = "Choose the GPUs for a job, and give each rank its cores, memory nodes and NICs.",
    sortOptions = false,
    abbreviateSynopsis = true,
    footerHeading = "%nExamples:%n",
    footer = {
      "  topoplan plan topo.txt --ranks 4",
      "  topoplan plan topo.txt lscpu.txt --ranks 4 --free-gpus 0-2,4,5 --floor nvlink",
      "  topoplan plan topo.txt --ranks 2 --gpus-per-rank 4 --reserve-cores 1 --format json"
    })
final class PlanCommand implements Callable<Integer> {
  enum Format {
    TEXT, JSON, SVG, HTML }

  @Mixin SourceOptions sources;
  @Mixin JobOptions job;

  @Option(names = "--format", paramLabel = "FORMAT", description = "text (default), json, svg or html.")
  Format format = Format.TEXT;

  private final Terminal terminal;

  PlanCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws InputException, IOException {
    PlanRequest request = job.request();
    Topology topology = sources.read(terminal);
    terminal.warnOf(topology);
    Placement placement = Planner.of(topology).plan(request);
    if (placement instanceof Refusal refusal) {
      terminal.tell("does not fit: " + refusal.message() + hint(refusal, request));
      return ExitStatus.DOES_NOT_FIT;
    }
    Plan plan = placement.planOrThrow();
    terminal.print(
        switch (format) {
          case TEXT -> terminal.reports().plan(plan);
          case JSON -> PlanJson.write(plan);
case SVG -> Pictures.svg(topology, plan);
case HTML -> Pictures.html(topology, plan);
        });
    return ExitStatus.DONE;
  }

  private static String hint(Refusal refusal, PlanRequest request) {
    boolean couldShare =
        refusal.cause() == Refusal.Cause.TOO_FEW_GPUS
            && refusal.available() > 0
            && request.gpusPerRank() == 1;
    return couldShare ? "; --ranks-per-gpu lets ranks share them" : "";
  }
}
