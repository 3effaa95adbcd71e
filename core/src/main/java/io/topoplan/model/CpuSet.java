package io.topoplan.model;

import static com.google.common.base.Preconditions.checkState;
import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.primitives.Ints;
import io.topoplan.model.internal.RangeList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * An immutable set of operating-system CPU numbers, as {@code taskset} and sysfs count them.
 *
 * <p>These are neither hwloc's logical indexes nor the core indexes in Slurm's {@code Cores=}.
 */
public final class CpuSet {
  /** One more than the highest CPU number accepted: eight times what Linux can be built for. */
  public static final int LIMIT = RangeList.LIMIT;

  private static final CpuSet EMPTY = new CpuSet(new int[0]);

  /**
   * The first CPU of each run, and the one after its last, ascending. A mask for each core would
   * take memory in the square of their number.
   */
  private final int[] bounds;

  private CpuSet(int[] bounds) {
    this.bounds = bounds;
  }

  private static CpuSet of(BitSet bits) {
    int[] bounds = new int[4];
    int count = 0;
    for (int start = bits.nextSetBit(0); start >= 0; start = bits.nextSetBit(bounds[count - 1])) {
      bounds = Ints.ensureCapacity(bounds, count + 2, count);
      bounds[count++] = start;
      bounds[count++] = bits.nextClearBit(start);
    }
    return new CpuSet(Arrays.copyOf(bounds, count));
  }

  /** Returns the set with no CPU. */
  public static CpuSet empty() {
    return EMPTY;
  }

  /** Returns the set of the given CPUs. */
  public static CpuSet of(int... cpus) {
    BitSet bits = new BitSet();
    for (int cpu : cpus) {
      checkUsage(cpu >= 0 && cpu < LIMIT, "CPU %s is outside 0-%s", cpu, LIMIT - 1);
      bits.set(cpu);
    }
    return of(bits);
  }

  /**
   * Reads a Linux CPU list such as {@code 0-19,40-59}, or {@code 0-62:2} with a step, as lscpu 2.42
   * prints it. Blank text is the empty set.
   *
   * @throws IllegalArgumentException if the text is no such list; the message says why
   */
  public static CpuSet parse(String list) {
    return of(RangeList.parse(list));
  }

  /** Returns the CPUs that are in any of the sets. */
  public static CpuSet unionOf(Iterable<CpuSet> sets) {
    BitSet bits = new BitSet();
    for (CpuSet set : sets) {
      for (int i = 0; i < set.bounds.length; i += 2) {
        bits.set(set.bounds[i], set.bounds[i + 1]);
      }
    }
    return of(bits);
  }

  /** Returns the CPUs that are in either set. */
  public CpuSet union(CpuSet other) {
    return combine(other, true, true, true);
  }

  /** Returns the CPUs that are in both sets. */
  public CpuSet intersection(CpuSet other) {
    return combine(other, false, false, true);
  }

  /** Returns the CPUs of this set that are not in the other. */
  public CpuSet minus(CpuSet other) {
    return combine(other, true, false, false);
  }

  /** Keeps the CPUs that are only in this set, only in the other, or in both. */
  private CpuSet combine(CpuSet other, boolean onlyHere, boolean onlyThere, boolean inBoth) {
    int[] result = new int[bounds.length + other.bounds.length];
    int count = 0;
    for (int i = 0, j = 0; i < bounds.length || j < other.bounds.length; ) {
      int cpu = Math.min(bound(i), other.bound(j));
      i += bound(i) == cpu ? 1 : 0;
      j += other.bound(j) == cpu ? 1 : 0;
      boolean kept = isInside(i) ? (isInside(j) ? inBoth : onlyHere) : isInside(j) && onlyThere;
      if (kept != isInside(count)) {
        result[count++] = cpu;
      }
    }
    return new CpuSet(Arrays.copyOf(result, count));
  }

  private int bound(int index) {
    return index < bounds.length ? bounds[index] : Integer.MAX_VALUE;
  }

  private static boolean isInside(int boundsPassed) {
    return boundsPassed % 2 == 1;
  }

  /** Returns how many bounds are at or below a CPU. */
  private int boundsUpTo(int cpu) {
    return Math.abs(Arrays.binarySearch(bounds, cpu) + 1);
  }

  /** Returns whether the CPU is in this set. */
  public boolean contains(int cpu) {
    return isInside(boundsUpTo(cpu));
  }

  /** Returns whether every CPU of the other set is in this one. */
  public boolean containsAll(CpuSet other) {
    for (int i = 0; i < other.bounds.length; i += 2) {
      int passed = boundsUpTo(other.bounds[i]);
      if (!isInside(passed) || bounds[passed] < other.bounds[i + 1]) {
        return false;
      }
    }
    return true;
  }

  /** Returns whether the two sets share a CPU. */
  public boolean intersects(CpuSet other) {
    if (other.bounds.length > bounds.length) {
      return other.intersects(this);
    }
    for (int i = 0; i < other.bounds.length; i += 2) {
      int passed = boundsUpTo(other.bounds[i]);
      if (isInside(passed) || bound(passed) < other.bounds[i + 1]) {
        return true;
      }
    }
    return false;
  }

  /** Returns whether this set has no CPU. */
  public boolean isEmpty() {
    return bounds.length == 0;
  }

  /** Returns the number of CPUs. */
  public int size() {
    int size = 0;
    for (int i = 0; i < bounds.length; i += 2) {
      size += bounds[i + 1] - bounds[i];
    }
    return size;
  }

  /**
   * Returns the lowest CPU.
   *
   * @throws IllegalStateException if the set is empty
   */
  public int first() {
    checkState(!isEmpty(), "the CPU set is empty");
    return bounds[0];
  }

  /** Returns the CPUs in ascending order. */
  public IntStream stream() {
    int[] cpus = new int[size()];
    for (int i = 0, next = 0; i < bounds.length; i += 2) {
      for (int cpu = bounds[i]; cpu < bounds[i + 1]; cpu++) {
        cpus[next++] = cpu;
      }
    }
    return Arrays.stream(cpus);
  }

  /** Returns the runs of consecutive CPUs, in ascending order. */
  public List<CpuSet> ranges() {
    List<CpuSet> ranges = new ArrayList<>();
    for (int i = 0; i < bounds.length; i += 2) {
      ranges.add(new CpuSet(Arrays.copyOfRange(bounds, i, i + 2)));
    }
    return List.copyOf(ranges);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CpuSet that && Arrays.equals(bounds, that.bounds);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(bounds);
  }

  /** Returns the Linux CPU list that {@link #parse} reads. */
  @Override
  public String toString() {
    return RangeList.of(stream());
  }
}
