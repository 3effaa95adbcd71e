package io.topoplan.host;

import static com.google.common.base.Preconditions.checkState;

import com.sun.jna.Function;
import com.sun.jna.LastErrorException;
import com.sun.jna.NativeLibrary;
import com.sun.jna.NativeLong;
import com.sun.jna.Platform;
import io.topoplan.host.internal.procfs.Procfs;
import io.topoplan.launch.internal.env.RankVariables;
import io.topoplan.model.CpuSet;
import java.io.IOException;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Binds threads and processes to CPUs, on Linux.
 *
 * <pre>{@code
 * try (Affinity.Pin pin = Affinity.pinCurrentThread(rank.cpus().orElseThrow())) {
 *   ...
 * }
 * }</pre>
 *
 * <p>The kernel silently drops CPUs that a cpuset does not allow, so every binding is read back.
 * One that the kernel changed is undone, and the call throws.
 */
public final class Affinity {
  private static final Procfs PROC = new Procfs(Path.of("/"));
  private static final int CALLING_THREAD = 0;
  private static final int NO_SUCH_PROCESS = 3;
  private static final int MAX_PASSES = 100;

  /** A thread's binding. Closing it, on the same thread, restores the thread's earlier CPUs. */
  public static final class Pin implements AutoCloseable {
    private final Thread thread = Thread.currentThread();
    private final CpuSet before;

    private Pin(CpuSet before) {
      this.before = before;
    }

    @Override
    public void close() throws IOException {
      checkState(
          Thread.currentThread().equals(thread), "a pin must be closed by the thread that it pins");
      set(CALLING_THREAD, before);
    }
  }

  private Affinity() {}

  /**
   * Binds the calling thread alone, which must not be a virtual one. Threads that it starts inherit
   * the binding.
   *
   * @throws IOException if it cannot have exactly these CPUs
   */
  public static Pin pinCurrentThread(CpuSet cpus) throws IOException {
    return new Pin(bind(CALLING_THREAD, cpus));
  }

  /**
   * Binds every thread of a process, also those that it starts meanwhile.
   *
   * @throws IOException if there is no such process, or a thread cannot have exactly these CPUs
   */
  public static void pinProcess(long pid, CpuSet cpus) throws IOException {
    Set<Long> done = new HashSet<>();
    for (int pass = 0; pass < MAX_PASSES; pass++) {
      List<Long> threads = PROC.numbers(pid + "/task");
      if (threads.isEmpty()) {
        throw new IOException("there is no process " + pid);
      }
      boolean changed = false;
      for (long thread : threads) {
        changed |= done.add(thread) && bindIfAlive((int) thread, cpus);
      }
      if (!changed) {
        return;
      }
    }
    throw new IOException("process " + pid + " keeps starting threads on other CPUs");
  }

  /**
   * Starts a process that is bound before its first instruction.
   *
   * @throws IOException if it cannot have exactly these CPUs, or cannot be started
   */
  public static Process start(ProcessBuilder builder, CpuSet cpus) throws IOException {
    Pin pin = pinCurrentThread(cpus);
    try {
      return builder.start();
    } finally {
      pin.close();
    }
  }

  /**
   * Returns the CPUs of a process's main thread.
   *
   * @throws IOException if there is no such process
   */
  public static CpuSet ofProcess(long pid) throws IOException {
    return PROC.onlineOf(status(pid, "Cpus_allowed_list"));
  }

  /** Returns the CPUs of the srun or MPI daemon that started this process, if one did. */
  public static Optional<CpuSet> ofLauncher() {
    try {
      for (long pid = ProcessHandle.current().pid();
          pid > 0;
          pid = Long.parseLong(status(pid, "PPid"))) {
        if (RankVariables.DAEMONS.contains(status(pid, "Name"))) {
          return Optional.of(ofProcess(pid));
        }
      }
    } catch (IOException hidden) {
      // An ancestor has ended, or this user may not see it.
    }
    return Optional.empty();
  }

  private static String status(long pid, String field) throws IOException {
    return PROC.status(String.valueOf(pid), field)
        .orElseThrow(() -> new IOException("there is no process " + pid));
  }

  /** Binds a thread unless it has ended, and returns whether its CPUs changed. */
  private static boolean bindIfAlive(int thread, CpuSet cpus) throws IOException {
    try {
      return !bind(thread, cpus).equals(cpus);
    } catch (IOException e) {
      if (e.getCause() instanceof LastErrorException error
          && error.getErrorCode() == NO_SUCH_PROCESS) {
        return false;
      }
      throw e;
    }
  }

  /** Binds a thread, checks the result, and returns the CPUs that it had before. */
  private static CpuSet bind(int thread, CpuSet cpus) throws IOException {
    CpuSet before = get(thread);
    set(thread, cpus);
    CpuSet got = get(thread);
    if (!got.equals(cpus)) {
      set(thread, before);
      throw new IOException(
          "cannot bind to CPUs " + cpus + ": the kernel allows only " + got + " of them");
    }
    return before;
  }

  private static CpuSet get(int thread) throws IOException {
    long[] mask = new long[CpuSet.LIMIT / Long.SIZE];
    call("sched_getaffinity", thread, mask, "cannot read the CPUs of a thread");
    return CpuSet.of(BitSet.valueOf(mask).stream().toArray());
  }

  private static void set(int thread, CpuSet cpus) throws IOException {
    long[] mask = new long[CpuSet.LIMIT / Long.SIZE];
    cpus.stream().forEach(cpu -> mask[cpu / Long.SIZE] |= 1L << (cpu % Long.SIZE));
    call("sched_setaffinity", thread, mask, "cannot bind to CPUs " + cpus);
  }

  private static void call(String function, int thread, long[] mask, String failure)
      throws IOException {
    try {
      NativeLibrary.getInstance(Platform.C_LIBRARY_NAME)
          .getFunction(function, Function.THROW_LAST_ERROR)
          .invokeInt(new Object[] {thread, new NativeLong((long) mask.length * Long.BYTES), mask});
    } catch (LastErrorException | LinkageError e) {
      throw new IOException(failure + ": " + e.getMessage(), e);
    }
  }
}
