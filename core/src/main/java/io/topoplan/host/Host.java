package io.topoplan.host;

import static io.topoplan.input.UsageException.checkUsage;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Strings;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.UsageException;
import io.topoplan.json.internal.CaptureFormat;
import io.topoplan.model.Topology;
import io.topoplan.read.internal.tree.MemoryTree;
import io.topoplan.slurm.SlurmVersion;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;

/**
 * The machine that this runs on. Reading it needs no root, and changes nothing.
 *
 * <p>sysfs and procfs give the CPUs and the PCI tree. NVML gives NVIDIA's GPUs; failing that {@code
 * nvidia-smi} does, and failing that sysfs alone. A diagnostic says which it was.
 *
 * <p>Each call into the driver and each child process has a time limit. To keep to it, they run on
 * a daemon thread, which stays behind only if the driver never returns. On JDK 24 and later, start
 * the JVM with {@code --enable-native-access} to avoid a warning from JNA.
 */
public final class Host {
  private final Path root;
  private final String nvmlLibrary;
  private final String searchPath;
  private final Duration timeLimit;

  Host(Path root, String nvmlLibrary, String searchPath, Duration timeLimit) {
    this.root = root;
    this.nvmlLibrary = nvmlLibrary;
    this.searchPath = searchPath;
    this.timeLimit = timeLimit;
  }

  /** Returns this machine, with a time limit of 30 seconds for each step. */
  public static Host local() {
    return new Host(
        Path.of("/"),
        "libnvidia-ml.so.1",
        Strings.nullToEmpty(System.getenv("PATH")),
        Duration.ofSeconds(30));
  }

  /** Returns the same machine with another time limit. */
  public Host withTimeLimit(Duration limit) {
    checkUsage(!limit.isNegative() && !limit.isZero(), "the time limit must be positive");
    return new Host(root, nvmlLibrary, searchPath, limit);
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
   * Reads the machine. This is {@code capture().topology()}.
   *
   * @throws InputException if sysfs cannot be read
   */
  public Topology topology() throws InputException {
    return capture().topology();
  }

  /**
   * Watches the processes that use GPUs or belong to a job for half a second, for an audit. Of
   * their environments it keeps only the few variables that the rules read. What has ended
   * meanwhile, or may not be read, is noted and not thrown.
   *
   * @param pids processes to include in any case, with their descendants
   * @return a document in the schema {@code topoplan/observations/1}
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
