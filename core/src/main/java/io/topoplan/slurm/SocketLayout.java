package io.topoplan.slurm;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.math.IntMath;
import com.google.common.primitives.Ints;
import io.topoplan.model.CpuSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * A node's CPUs as Slurm sees them: like sockets of like cores.
 *
 * @param sockets how many sockets, on all boards
 * @param coresPerSocket how many cores each has
 * @param threadsPerCore how many threads each core has
 */
public record SocketLayout(int sockets, int coresPerSocket, int threadsPerCore) {
  private static final Pattern FORM = Pattern.compile("(\\d{1,5})[xX:](\\d{1,5})[xX:](\\d{1,5})");

  /** Checks that a machine can be like this. */
  public SocketLayout {
    checkArgument(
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
    checkArgument(
        parts.matches(),
        "'%s' is not sockets x cores per socket x threads per core, such as 2x20x2",
        text);
    return new SocketLayout(
        Integer.parseInt(parts.group(1)),
        Integer.parseInt(parts.group(2)),
        Integer.parseInt(parts.group(3)));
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
    checkArgument(socket >= 0 && socket < sockets, "%s has no socket %s", this, socket);
    return new SlurmCores(
        CpuSet.of(
            IntStream.range(socket * coresPerSocket, (socket + 1) * coresPerSocket).toArray()));
  }

  @Override
  public String toString() {
    return sockets + "x" + coresPerSocket + "x" + threadsPerCore;
  }
}
