package io.topoplan.model;

import static com.google.common.base.Preconditions.checkState;
import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.model.internal.RangeList;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.BiConsumer;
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

  private static final CpuSet EMPTY = new CpuSet(new BitSet());

  private final BitSet bits;

  private CpuSet(BitSet bits) {
    this.bits = bits;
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
    return new CpuSet(bits);
  }

  /**
   * Reads a Linux CPU list such as {@code 0-19,40-59}, or {@code 0-62:2} with a step, as lscpu 2.42
   * prints it. Blank text is the empty set.
   *
   * @throws IllegalArgumentException if the text is no such list; the message says why
   */
  public static CpuSet parse(String list) {
    return new CpuSet(RangeList.parse(list));
  }

  /** Returns the CPUs that are in any of the sets. */
  public static CpuSet unionOf(Iterable<CpuSet> sets) {
    BitSet bits = new BitSet();
    sets.forEach(set -> bits.or(set.bits));
    return new CpuSet(bits);
  }

  /** Returns the CPUs that are in either set. */
  public CpuSet union(CpuSet other) {
    return combine(other, BitSet::or);
  }

  /** Returns the CPUs that are in both sets. */
  public CpuSet intersection(CpuSet other) {
    return combine(other, BitSet::and);
  }

  /** Returns the CPUs of this set that are not in the other. */
  public CpuSet minus(CpuSet other) {
    return combine(other, BitSet::andNot);
  }

  private CpuSet combine(CpuSet other, BiConsumer<BitSet, BitSet> operation) {
    BitSet result = new BitSet();
    result.or(bits);
    operation.accept(result, other.bits);
    return new CpuSet(result);
  }

  /** Returns whether the CPU is in this set. */
  public boolean contains(int cpu) {
    return cpu >= 0 && bits.get(cpu);
  }

  /** Returns whether every CPU of the other set is in this one. */
  public boolean containsAll(CpuSet other) {
    return other.minus(this).isEmpty();
  }

  /** Returns whether the two sets share a CPU. */
  public boolean intersects(CpuSet other) {
    return bits.intersects(other.bits);
  }

  /** Returns whether this set has no CPU. */
  public boolean isEmpty() {
    return bits.isEmpty();
  }

  /** Returns the number of CPUs. */
  public int size() {
    return bits.cardinality();
  }

  /**
   * Returns the lowest CPU.
   *
   * @throws IllegalStateException if the set is empty
   */
  public int first() {
    checkState(!isEmpty(), "the CPU set is empty");
    return bits.nextSetBit(0);
  }

  /** Returns the CPUs in ascending order. */
  public IntStream stream() {
    return bits.stream();
  }

  /** Returns the runs of consecutive CPUs, in ascending order. */
  public List<CpuSet> ranges() {
    List<CpuSet> ranges = new ArrayList<>();
    for (int start = bits.nextSetBit(0); start >= 0; ) {
      int end = bits.nextClearBit(start);
      BitSet range = new BitSet();
      range.set(start, end);
      ranges.add(new CpuSet(range));
      start = bits.nextSetBit(end);
    }
    return List.copyOf(ranges);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CpuSet that && bits.equals(that.bits);
  }

  @Override
  public int hashCode() {
    return bits.hashCode();
  }

  /** Returns the Linux CPU list that {@link #parse} reads. */
  @Override
  public String toString() {
    return RangeList.of(stream());
  }
}
