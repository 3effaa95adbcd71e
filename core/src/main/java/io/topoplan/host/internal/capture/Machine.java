package io.topoplan.host.internal.capture;

import static io.topoplan.input.UsageException.checkUsage;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Strings;
import io.topoplan.host.internal.exec.TimeLimit;
import io.topoplan.host.internal.exec.Tools;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.UsageException;
import io.topoplan.json.internal.CaptureFormat;
import io.topoplan.slurm.SlurmVersion;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Captures and observes a machine, given where its files, driver and programs are.
 *
 * @param searchPath the folders in which to look for the vendors' programs, as in PATH
 */
public record Machine(Path root, String nvmlLibrary, String searchPath, Duration timeLimit) {

  /** Returns this machine, with a time limit of 30 seconds for each step. */
  public static Machine local() {
    return new Machine(
        Path.of("/"),
        "libnvidia-ml.so.1",
        Strings.nullToEmpty(System.getenv("PATH")),
        Duration.ofSeconds(30));
  }

  /** Returns the same machine with another time limit. */
  public Machine withTimeLimit(Duration limit) {
    checkUsage(!limit.isNegative() && !limit.isZero(), "the time limit must be positive");
    return new Machine(root, nvmlLibrary, searchPath, limit);
  }

  /**
   * Collects the machine's raw sources. Trouble with the driver is noted in them, and not thrown.
   *
   * @throws InputException if sysfs cannot be read, as on a system other than Linux
   */
  public Capture capture() throws InputException {
    return Collector.collect(this);
  }

  /**
   * Collects the raw sources, and also what {@link #observe} returns.
   *
   * @throws InputException if sysfs cannot be read
   */
  public Capture captureWithProcesses(Set<Long> pids) throws InputException {
    return captureWith(new Observer(this).observe(pids));
  }

  /**
   * Collects the raw sources, and observes only these processes and their descendants. Of any other
   * process, it records only that a GPU is in use.
   *
   * @throws InputException if sysfs cannot be read, or one of them does not exist
   */
  public Capture captureWithOnly(Set<Long> pids) throws InputException {
    return captureWith(new Observer(this).observeOnly(pids));
  }

  private Capture captureWith(String observations) throws InputException {
    Capture capture = capture();
    capture.files.addFile(CaptureFormat.OBSERVATIONS, observations.getBytes(UTF_8));
    return capture;
  }

  Tools tools() {
    return new Tools(searchPath, new TimeLimit(timeLimit));
  }

  /** Observes the given processes, and all that use a GPU or belong to a job. */
  public Source observe(Set<Long> pids) {
    return Source.of(Capture.SOURCE, new Observer(this).observe(pids));
  }

  /** Returns the release of the Slurm that is installed here, if there is one. */
  public Optional<SlurmVersion> slurmVersion() {
    Tools tools =
        new Tools(
            searchPath + File.pathSeparator + root.resolve("usr/sbin"), new TimeLimit(timeLimit));
    try {
      for (String program : List.of("slurmd", "slurmctld", "sinfo")) {
        Optional<Tools.Output> output = tools.run(program, "-V");
        if (output.isPresent()) {
          return Optional.of(SlurmVersion.parse(output.get().text()));
        }
      }
      return Optional.empty();
    } catch (TimeLimit.Failure | UsageException unusable) {
      return Optional.empty();
    }
  }
}
