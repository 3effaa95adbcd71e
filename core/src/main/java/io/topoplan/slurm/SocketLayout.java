package io.topoplan.slurm;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.math.IntMath;
import com.google.common.primitives.Ints;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.CpuSet;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * A node's CPUs as Slurm sees them: identical sockets of identical cores.
 *
 * @param sockets how many sockets, on all boards
 * @param coresPerSocket how many cores each has
 * @param threadsPerCore how many threads each core has
 */
public record SocketLayout(int sockets, int coresPerSocket, int threadsPerCore) {
  private static final Pattern FORM = Pattern.compile("(\\d{1,5})[xX:](\\d{1,5})[xX:](\\d{1,5})");

  /** Checks that the counts are positive, and within the limit on CPUs. */
  public SocketLayout {
    checkUsage(
        Ints.min(sockets, coresPerSocket, threadsPerCore) > 0
            && IntMath.saturatedMultiply(
                    sockets, IntMath.saturatedMultiply(coresPerSocket, threadsPerCore))
                <= CpuSet.LIMIT,
        "no machine has the layout %sx%sx%s",
        sockets,
        coresPerSocket,
        threadsPerCore);
  }

  /**
   * Reads sockets x cores per socket x threads per core, as in {@code 2x20x2}.
   *
   * @throws IllegalArgumentException if the text is not that
   */
  public static SocketLayout parse(String text) {
    Matcher parts = FORM.matcher(text);
    checkUsage(
        parts.matches(),
        "'%s' is not sockets x cores per socket x threads per core, such as 2x20x2",
        text);
    return new SocketLayout(
        Integer.parseInt(parts.group(1)),
        Integer.parseInt(parts.group(2)),
        Integer.parseInt(parts.group(3)));
  }

  /**
   * Returns the layout that slurmd detects, if the counts of CPUs, packages and threads are known.
   *
   * @throws IllegalArgumentException if the CPUs are so uneven that Slurm's own map of them is
   *     wrong
   */
  public static Optional<SocketLayout> of(CpuLayout cpus) {
    if (!cpus.complete()) {
      return Optional.empty();
    }
    int count = cpus.online().size();
    String cause = cpus.offline().isEmpty() ? "" : "CPUs " + cpus.offline() + " are offline, so ";
    String effect =
        "; Slurm's map of the cores would be wrong"
            + (cause.isEmpty() ? "" : ". Bring them online first");
    checkUsage(
        cpus.online().stream().allMatch(cpu -> cpu < count),
        "%sthe CPU numbers %s have gaps%s",
        cause,
        cpus.online(),
        effect);
    checkUsage(
        cpus.cores().stream().map(CpuSet::size).distinct().count() <= 1,
        "%sthe cores differ in their number of threads%s",
        cause,
        effect);
    checkUsage(
        cpus.packages().stream().map(CpuSet::size).distinct().count() <= 1,
        "%sthe sockets differ in their number of cores%s",
        cause,
        effect);
    int sockets = cpus.packageCount().orElse(cpus.packages().size());
    boolean listed = !cpus.packages().isEmpty() && !cpus.cores().isEmpty();
    int threads = cpus.threadsPerCore().orElse(listed ? cpus.cores().get(0).size() : 0);
    if (sockets == 0 || threads == 0) {
      return Optional.empty();
    }
    checkUsage(
        count % ((long) sockets * threads) == 0,
        "%s%s CPUs do not divide into %s sockets of cores with %s threads%s",
        cause,
        count,
        sockets,
        threads,
        effect);
    return Optional.of(new SocketLayout(sockets, count / sockets / threads, threads));
  }

  /** Returns the number of cores on all sockets. */
  public int cores() {
    return sockets * coresPerSocket;
  }

  /** Returns the number of threads on all cores. */
  public int cpus() {
    return cores() * threadsPerCore;
  }

  /** Returns the cores of one socket, which is all that every release accepts in {@code Cores=}. */
  public SlurmCores coresOf(int socket) {
    checkUsage(socket >= 0 && socket < sockets, "%s has no socket %s", this, socket);
    return new SlurmCores(
        CpuSet.of(
            IntStream.range(socket * coresPerSocket, (socket + 1) * coresPerSocket).toArray()));
  }

  @Override
  public String toString() {
    return sockets + "x" + coresPerSocket + "x" + threadsPerCore;
  }
}
