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
import io.topoplan.read.internal.tree.MemoryTree;
import io.topoplan.slurm.SlurmVersion;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;

/**
 * A machine that can be captured and observed, by where its files, driver and programs are.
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
    return new Capture(collect());
  }

  /**
   * Collects the same, and also what {@link #observe} returns.
   *
   * @throws InputException if sysfs cannot be read
   */
  public Capture captureWithProcesses(Set<Long> pids) throws InputException {
    return captureWith(observer().observe(nvmlLibrary, pids));
  }

  /**
   * Collects the same, and observes these processes and their descendants alone. Of any other, it
   * records only that a GPU is in use.
   *
   * @throws InputException if sysfs cannot be read, or one of them does not exist
   */
  public Capture captureWithOnly(Set<Long> pids) throws InputException {
    return captureWith(observer().observeOnly(nvmlLibrary, pids));
  }

  private Capture captureWith(String observations) throws InputException {
    MemoryTree files = collect();
    files.addFile(CaptureFormat.OBSERVATIONS, observations.getBytes(UTF_8));
    return new Capture(files);
  }

  private Observer observer() {
    TimeLimit limit = new TimeLimit(timeLimit);
    return new Observer(root, limit, new Tools(searchPath, limit));
  }

  private MemoryTree collect() throws InputException {
    TimeLimit limit = new TimeLimit(timeLimit);
    return new Collector(root, limit, new Tools(searchPath, limit)).collect(nvmlLibrary);
  }

  /**
   * Returns the processes of jobs and on GPUs, and these in any case, as a document of
   * observations.
   */
  public Source observe(Set<Long> pids) {
    return Source.of(Capture.SOURCE, observer().observe(nvmlLibrary, pids));
  }

  /** Returns the release of the Slurm that is installed here, if there is one. */
  public Optional<SlurmVersion> slurmVersion() {
    Tools tools =
        new Tools(
            searchPath + File.pathSeparator + root.resolve("usr/sbin"), new TimeLimit(timeLimit));
    Optional<Path> program =
        tools.find("slurmd").or(() -> tools.find("slurmctld")).or(() -> tools.find("sinfo"));
    try {
      return program.isEmpty()
          ? Optional.empty()
          : Optional.of(SlurmVersion.parse(tools.run(program.get(), "-V").text()));
    } catch (TimeLimit.Failure | UsageException unusable) {
      return Optional.empty();
    }
  }
}
