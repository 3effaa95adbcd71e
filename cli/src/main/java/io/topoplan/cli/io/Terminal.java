package io.topoplan.cli.io;

import static io.topoplan.input.UsageException.checkUsage;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Refusal;
import io.topoplan.read.NetworkReader;
import io.topoplan.render.TextReports;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Predicate;

/** The streams and environment of one run. Results go to stdout, and all else to stderr. */
public final class Terminal {
  /** The name of standard input, or of standard output, wherever a file can be named. */
  public static final String STANDARD_STREAM = "-";

  static final String STDIN_NAME = "standard input";

  private static final String PREFIX = "topoplan: ";

  private final InputStream in;
  private final OutputStream out;
  private final PrintWriter err;
  private final boolean colour;
  private final Map<String, String> environment;
  private boolean inputTaken;
  private boolean showsProgress;

  /** The length of the progress line that is on the screen, or 0. */
  private int progressLength;

  public Terminal(
      InputStream in,
      OutputStream out,
      PrintWriter err,
      boolean colour,
      Map<String, String> environment) {
    this.in = in;
    this.out = out;
    this.err = err;
    this.colour = colour;
    this.environment = environment;
  }

  /** Returns standard input. A second reader would find it empty, so only one may ask. */
  InputStream takeInput() {
    checkUsage(!inputTaken, "standard input can be read only once, and - is given twice");
    inputTaken = true;
    return in;
  }

  public OutputStream out() {
    return out;
  }

  public PrintWriter err() {
    return err;
  }

  public boolean colour() {
    return colour;
  }

  public Map<String, String> environment() {
    return environment;
  }

  /** Returns a terminal with this input, whose output goes nowhere. */
  public static Terminal silent(String input, Map<String, String> environment) {
    return new Terminal(
        new ByteArrayInputStream(input.getBytes(UTF_8)),
        OutputStream.nullOutputStream(),
        new PrintWriter(Writer.nullWriter()),
        false,
        environment);
  }

  public static boolean wantsColour(Map<String, String> environment, boolean isTerminal) {
    return isTerminal
        && environment.getOrDefault("NO_COLOR", "").isEmpty()
        && !"dumb".equals(environment.get("TERM"));
  }

  /** Opens any input that the command line names: a file, a folder, a pipe or {@code -}. */
  public Source open(String name) throws InputException {
    checkUsage(!name.isEmpty(), "a file's name is empty");
    return name.equals(STANDARD_STREAM)
        ? Source.read(STDIN_NAME, takeInput())
        : Source.read(Path.of(name));
  }

  /** Reads what --switches names. A fabric's listing can be larger than any other source. */
  public Network readNetwork(String name) throws InputException {
    checkUsage(!name.isEmpty(), "a file's name is empty");
    return name.equals(STANDARD_STREAM)
        ? NetworkReader.read(STDIN_NAME, takeInput())
        : NetworkReader.read(Path.of(name));
  }

  public TextReports reports() {
    return colour ? TextReports.coloured() : TextReports.plain();
  }

  public void print(String result) throws IOException {
    out.write(result.getBytes(UTF_8));
    out.flush();
  }

  /** Prints the warnings from reading a node, for a result that will not show them. */
  public void warnOf(Topology topology) {
    warnOf(topology, Diagnostic.Kind::isWarning);
  }

  /** Prints a node's diagnostics of some kinds as warnings. */
  public void warnOf(Topology topology, Predicate<Diagnostic.Kind> kinds) {
    topology.diagnostics().stream()
        .filter(each -> kinds.test(each.kind()))
        .forEach(each -> warn(each.text()));
  }

  /** Prints a plan's compromises, for a result that will not show them. */
  public void warnOf(Plan plan) {
    plan.compromises().forEach(each -> warn(each.rule() + ": " + each.text()));
  }

  /** Prints only what the readers skipped, for a result that shows the other warnings itself. */
  public void warnOfSkipped(Topology topology) {
    warnOf(topology, Diagnostic.Kind.SKIPPED::equals);
  }

  public void warn(String message) {
    tell("warning: " + message);
  }

  /** Says why a job does not fit, and returns the exit status for that. */
  public int refuse(Refusal refusal, PlanRequest request) {
    boolean couldShare =
        refusal.cause() == Refusal.Cause.TOO_FEW_GPUS
            && request.ranksPerGpu() == 1
            && request.ranksPerNode().isEmpty()
            && refusal.available() > 0
            && request.gpusPerRank() == 1;
    boolean couldMix = refusal.cause() == Refusal.Cause.MIXED_MODELS && !request.mixesModels();
    String hint =
        couldShare
            ? "; --ranks-per-gpu lets ranks share them"
            : couldMix ? "; --mix-models lets it have several models of one vendor" : "";
    tell("does not fit: " + refusal.message() + hint);
    return ExitStatus.DOES_NOT_FIT;
  }

  /** Turns progress lines on, for a stderr that a person is watching. */
  public void enableProgress() {
    showsProgress = true;
  }

  /** Writes a line to stderr that the next line replaces, if progress is enabled. */
  void showProgress(String message) {
    if (showsProgress) {
      String line = PREFIX + message;
      err.print("\r" + line);
      err.flush();
      progressLength = Math.max(progressLength, line.length());
    }
  }

  void clearProgress() {
    if (progressLength > 0) {
      err.print("\r" + " ".repeat(progressLength) + "\r");
      err.flush();
      progressLength = 0;
    }
  }

  /** Writes one line to stderr. */
  public void tell(String message) {
    clearProgress();
    err.println(PREFIX + message.replaceAll("\\p{Cntrl}", " "));
  }
}
