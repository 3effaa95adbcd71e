package io.topoplan.slurm;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.model.CpuLayout;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** Converts between Linux CPU numbers and Slurm's own numbers for cores and threads. */
public final class SlurmNumbering {
  private final SocketLayout layout;

  /** The Linux CPU of each Slurm thread. */
  private final int[] cpus;

  private SlurmNumbering(SocketLayout layout, List<CpuSet> cores) {
    this.layout = layout;
    this.cpus = cores.stream().flatMapToInt(CpuSet::stream).toArray();
  }

  /**
   * Returns the numbering of a node whose sockets are its packages.
   *
   * @throws IllegalArgumentException if its cores and packages are not all known, or are so uneven
   *     that Slurm's own map is wrong; the message says which
   */
  public static SlurmNumbering of(Topology node) {
    CpuLayout cpus = node.cpus();
    checkUsage(
        cpus.coresComplete() && !cpus.packages().isEmpty(),
        "the node's cores and packages are not all known; add the output of `lscpu -p`");
    return new SlurmNumbering(SocketLayout.of(cpus).orElseThrow(), Cpus.coresInLogicalOrder(node));
  }

  /** Returns the counts for the node's line in slurm.conf. */
  public SocketLayout layout() {
    return layout;
  }

  /** Returns Slurm's thread numbers for these CPUs. CPUs that the node lacks are left out. */
  public SlurmThreads threads(CpuSet linuxCpus) {
    return new SlurmThreads(
        CpuSet.of(
            IntStream.range(0, cpus.length)
                .filter(thread -> linuxCpus.contains(cpus[thread]))
                .toArray()));
  }

  /** Returns the cores that have any of these CPUs. */
  public SlurmCores cores(CpuSet linuxCpus) {
    return new SlurmCores(
        CpuSet.of(
            threads(linuxCpus).indexes().stream()
                .map(thread -> thread / layout.threadsPerCore())
                .toArray()));
  }

  /** Returns the Linux CPUs of these threads. Threads that the node lacks are left out. */
  public CpuSet cpus(SlurmThreads threads) {
    return cpusWhere(threads.indexes()::contains);
  }

  /** Returns the CPUs of these cores. Cores that the node lacks are left out. */
  public CpuSet cpus(SlurmCores cores) {
    return cpusWhere(thread -> cores.indexes().contains(thread / layout.threadsPerCore()));
  }

  private CpuSet cpusWhere(IntPredicate threads) {
    return CpuSet.of(
        IntStream.range(0, cpus.length).filter(threads).map(thread -> cpus[thread]).toArray());
  }
}
