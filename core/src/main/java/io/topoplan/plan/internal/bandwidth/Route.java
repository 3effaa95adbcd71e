package io.topoplan.plan.internal.bandwidth;

import com.google.common.primitives.Ints;

/** The way from one device to another, as arcs. An arc is one direction of a link. */
final class Route {
  /** The load of an arc that carries just the ring's own data. */
  static final int FULL_LOAD = 1_000;

  static final Route NONE = new Route(Reach.FABRIC, new int[0], new int[0], Integer.MAX_VALUE);

  final Reach reach;
  final int[] arcs;

  /** What each arc carries, in thousandths of the ring's rate. */
  final int[] loads;

  /** The capacity of the narrowest arc, in MB/s. */
  final int width;

  Route(Reach reach, int[] arcs, int[] loads, int width) {
    this.reach = reach;
    this.arcs = arcs;
    this.loads = loads;
    this.width = width;
  }

  /** Returns this route followed by another. */
  Route then(Route next, Reach together) {
    return new Route(
        together,
        Ints.concat(arcs, next.arcs),
        Ints.concat(loads, next.loads),
        Math.min(width, next.width));
  }

  int loadOn(int arc) {
    int load = 0;
    for (int i = 0; i < arcs.length; i++) {
      load += arcs[i] == arc ? loads[i] : 0;
    }
    return load;
  }

  /** Returns what a ring of some rate puts on an arc, given the load in thousandths. */
  static int load(int rate, int thousandths) {
    return (int) (((long) rate * thousandths + FULL_LOAD - 1) / FULL_LOAD);
  }
}
