package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Comparator.comparingInt;

import com.google.auto.value.AutoValue;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A node's CPUs and how they group into cores, L3 caches and packages. Each list of groups is
 * disjoint, ordered by lowest CPU, and empty where the grouping is unknown.
 */
@AutoValue
public abstract class CpuLayout {
  CpuLayout() {}

  /** Starts a layout of which nothing is known. */
  public static Builder builder() {
    return new AutoValue_CpuLayout.Builder()
        .online(CpuSet.empty())
        .offline(CpuSet.empty())
        .efficiency(CpuSet.empty())
        .isolated(CpuSet.empty())
        .complete(false)
        .packages(List.of())
        .cores(List.of())
        .l3Caches(List.of());
  }

  /** Returns the CPUs known to be online. */
  public abstract CpuSet online();

  /** Returns whether {@link #online} is all of the node's online CPUs. */
  public abstract boolean complete();

  /** Returns the CPUs that exist but are switched off. */
  public abstract CpuSet offline();

  /** Returns the CPUs known to be efficiency cores of a hybrid Intel processor. */
  public abstract CpuSet efficiency();

  /**
   * Returns the CPUs known to be in {@code isolcpus}, over which the kernel balances no threads.
   */
  public abstract CpuSet isolated();

  /**
   * Returns the NUMA nodes whose memory the cgroup of the reading process allowed, if that was not
   * all.
   */
  public abstract Optional<List<NumaId>> allowedMemoryNodes();

  /** Returns the CPUs that the reader's cgroup allowed, where that was fewer than all. */
  public abstract Optional<CpuSet> allowed();

  /** Returns the CPUs of each physical package, or socket. */
  public abstract List<CpuSet> packages();

  /** Returns the CPUs of each physical core: its SMT siblings. */
  public abstract List<CpuSet> cores();

  /** Returns whether {@link #cores} has every online CPU of the node. */
  public final boolean coresComplete() {
    return complete() && CpuSet.unionOf(cores()).equals(online());
  }

  /** Returns the CPUs that share each L3 cache. */
  public abstract List<CpuSet> l3Caches();

  /** Returns how many packages there are, which can be known when {@link #packages} is not. */
  public abstract Optional<Integer> packageCount();

  /** Returns the most threads that a core has, which can be known when {@link #cores} is not. */
  public abstract Optional<Integer> threadsPerCore();

  /** Returns the family of the CPUs. */
  public abstract Optional<CpuKind> kind();

  /** Returns a builder that starts from this layout. */
  public abstract Builder toBuilder();

  /** Builds a {@link CpuLayout}. */
  @AutoValue.Builder
  public abstract static class Builder {
    Builder() {}

    /** Sets {@link CpuLayout#online}. */
    public abstract Builder online(CpuSet cpus);

    abstract CpuSet online();

    /** Sets {@link CpuLayout#complete}. */
    public abstract Builder complete(boolean complete);

    /** Sets {@link CpuLayout#offline}. */
    public abstract Builder offline(CpuSet cpus);

    /** Sets {@link CpuLayout#efficiency}. */
    public abstract Builder efficiency(CpuSet cpus);

    /** Sets {@link CpuLayout#isolated}. */
    public abstract Builder isolated(CpuSet cpus);

    /** Sets {@link CpuLayout#allowedMemoryNodes}; null for all. */
    public abstract Builder allowedMemoryNodes(@Nullable List<NumaId> nodes);

    /** Sets {@link CpuLayout#allowed}; null for no known limit. */
    public abstract Builder allowed(@Nullable CpuSet cpus);

    /** Sets {@link CpuLayout#packages}, in any order. */
    public abstract Builder packages(List<CpuSet> packages);

    abstract List<CpuSet> packages();

    /** Sets {@link CpuLayout#cores}, in any order. */
    public abstract Builder cores(List<CpuSet> cores);

    abstract List<CpuSet> cores();

    /** Sets {@link CpuLayout#l3Caches}, in any order. */
    public abstract Builder l3Caches(List<CpuSet> caches);

    abstract List<CpuSet> l3Caches();

    /** Sets {@link CpuLayout#packageCount}; null for unknown. */
    public abstract Builder packageCount(@Nullable Integer count);

    /** Sets {@link CpuLayout#threadsPerCore}; null for unknown. */
    public abstract Builder threadsPerCore(@Nullable Integer threads);

    /** Sets {@link CpuLayout#kind}; null for unknown. */
    public abstract Builder kind(@Nullable CpuKind kind);

    abstract CpuLayout autoBuild();

    /**
     * Returns the layout.
     *
     * @throws IllegalArgumentException if a group is empty, overlaps another or is not online
     */
    public final CpuLayout build() {
      return packages(checked("package", packages()))
          .cores(checked("core", cores()))
          .l3Caches(checked("L3 cache", l3Caches()))
          .autoBuild();
    }

    private List<CpuSet> checked(String kind, List<CpuSet> groups) {
      CpuSet unclaimed = online();
      for (CpuSet group : groups) {
        checkArgument(
            !group.isEmpty() && unclaimed.containsAll(group),
            "the %s with CPUs '%s' is empty, overlaps another or is not online",
            kind,
            group);
        unclaimed = unclaimed.minus(group);
      }
      return groups.stream().sorted(comparingInt(CpuSet::first)).toList();
    }
  }
}
