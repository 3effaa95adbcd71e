package io.topoplan.host;

import io.topoplan.host.internal.capture.Machine;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Topology;
import java.time.Duration;
import java.util.Set;

/**
 * The machine that this runs on. Reading it needs no root, and changes nothing.
 *
 * <p>sysfs and procfs give the CPUs and the PCI tree. NVIDIA's GPUs are read through NVML, or else
 * {@code nvidia-smi}, or else from sysfs alone. A diagnostic says which was used.
 *
 * <p>Each call into the driver and each child process has a time limit. To enforce it, they run on
 * a daemon thread, which stays behind only if the driver never returns. On JDK 24 and later, start
 * the JVM with {@code --enable-native-access} to avoid a warning from JNA.
 */
public final class Host {
  private final Machine machine;

  private Host(Machine machine) {
    this.machine = machine;
  }

  /** Returns this machine, with a time limit of 30 seconds for each step. */
  public static Host local() {
    return new Host(Machine.local());
  }

  /** Returns the same machine with another time limit. */
  public Host withTimeLimit(Duration limit) {
    return new Host(machine.withTimeLimit(limit));
  }

  /**
   * Reads the machine. Trouble with the driver becomes a diagnostic, and is not thrown.
   *
   * @throws InputException if sysfs cannot be read, as on a system other than Linux
   */
  public Topology topology() throws InputException {
    return machine.capture().topology();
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
    return machine.observe(pids);
  }
}
