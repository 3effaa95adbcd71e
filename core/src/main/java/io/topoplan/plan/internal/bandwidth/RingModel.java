package io.topoplan.plan.internal.bandwidth;

import com.google.common.base.Suppliers;
import java.util.BitSet;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/**
 * The ring bandwidth of each set of a node's GPUs, for one guess at its hardware, on one host or
 * across several. GPUs are ascending positions. Thread-safe.
 */
public final class RingModel {
  private static final int MAX_REMEMBERED = 8_192;

  final RouteTable table;
  private final Supplier<Symmetry> symmetry;
  private final Supplier<RateBound> bound;
  private final Map<BitSet, Integer> rates = new ConcurrentHashMap<>();

  RingModel(RouteTable table) {
    this.table = table;
    this.symmetry = Suppliers.memoize(() -> new Symmetry(table));
    this.bound = Suppliers.memoize(() -> new RateBound(table));
  }

  /** Returns the bus bandwidth of the rings through these GPUs, in MB/s. */
  public int rate(int[] gpus) {
    BitSet set = symmetry.get().representative(gpus);
    Integer rate = rates.get(set);
    if (rate == null) {
      Packing packing = RingSearch.run(table, set.stream().toArray());
      rate = packing == null ? 0 : packing.total();
      if (rates.size() >= MAX_REMEMBERED) {
        rates.clear();
      }
      rates.put(set, rate);
    }
    return rate;
  }

  /** Returns a figure that {@link #rate} cannot exceed, and that takes far less time to find. */
  public int bound(int[] gpus) {
    return bound.get().of(gpus, 0);
  }

  /** Returns whether the bound of these GPUs is above a rate. */
  public boolean mayBeat(int[] gpus, int rate) {
    return bound.get().of(gpus, rate) > rate;
  }

  /** Returns a figure that no set of so many GPUs can exceed. */
  public int bound(int count) {
    return table.acrossHosts ? bound.get().ofAny(count) : Integer.MAX_VALUE;
  }

  /**
   * Returns whether all rings of these GPUs stay on NVSwitch, so that their slowest link decides.
   */
  public boolean staysOnSwitch(int[] gpus) {
    return !table.acrossHosts && table.areOnSwitch(gpus);
  }
}
