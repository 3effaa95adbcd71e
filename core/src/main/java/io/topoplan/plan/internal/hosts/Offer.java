package io.topoplan.plan.internal.hosts;

import io.topoplan.plan.Vacancy;
import io.topoplan.plan.internal.node.NodeModel;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A kind of host with a vacancy. Hosts that make equal offers get equal plans. */
public final class Offer {
  final NodeModel node;

  /** Null for a host on which each request says what is free. */
  final @Nullable Vacancy vacancy;

  private final int hash;
  private final long freeMemory;

  /** Counted when it is first needed. Threads that race find the same number. */
  private int freeCores = -1;

  Offer(NodeModel node, @Nullable Vacancy vacancy) {
    this.node = node;
    this.vacancy = vacancy;
    this.freeMemory =
        vacancy == null ? Long.MAX_VALUE : vacancy.memoryBytes().orElse(Long.MAX_VALUE);
    this.hash = Objects.hash(node, vacancy);
  }

  int freeGpus() {
    return vacancy == null ? node.gpus.size : vacancy.gpus().size();
  }

  /**
   * Returns whether there are plainly too few cores or bytes, which is quicker to see than a whole
   * capacity.
   */
  boolean lacks(long cores, long memoryBytes) {
    if (freeCores < 0 && cores > 0) {
      freeCores =
          vacancy == null
              ? Integer.MAX_VALUE
              : vacancy.cpus().map(node.cores::count).orElse(Integer.MAX_VALUE);
    }
    return freeMemory < memoryBytes || (cores > 0 && freeCores < cores);
  }

  /** Returns the offer of the same GPUs with all else free. */
  Offer ofGpusAlone() {
    return vacancy == null
        ? this
        : new Offer(
            node, Vacancy.of(vacancy.gpus()).withTakenMigInstances(vacancy.takenMigInstances()));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return this == other
        || (other instanceof Offer that
            && hash == that.hash
            && node == that.node
            && Objects.equals(vacancy, that.vacancy));
  }

  @Override
  public int hashCode() {
    return hash;
  }
}
