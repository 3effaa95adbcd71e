package io.topoplan.plan.internal.mapping;

import com.google.common.primitives.Ints;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Maps a {@link Lattice} by geometry. It cuts a node's ranks into slabs along one axis, and each
 * slab along another, until each child has its share. Cuts avoid passing through a <em>tile</em>,
 * the box that one host would best have.
 */
final class Tiler {
  /** The second-best tile can suit the switches better, but less so the larger the job. */
  private static final int MIN_RANKS_FOR_ONE_TILE = 2_048;

  private final Lattice.Axis[] axes;
  private final int[] tile;

  /** For each axis, the plane of tiles that each rank is in. */
  private final int[][] planes;

  private final int[] order;
  private final int[] sorted;
  private final int[] keys;

  /** Whether each run of a host's size is a whole tile, so that hosts need no cutting. */
  private final boolean hostsAreTiles;

  /** Whether slabs must multiply to the number of children, or may be as the ideal shape has it. */
  private boolean exact;

  private Tiler(Lattice lattice, int[] tile, int hosts) {
    this.axes = lattice.axes;
    this.tile = tile;
    this.hostsAreTiles = divides(tile, lattice) && volume(tile) * hosts == lattice.size;
    this.planes = new int[axes.length][];
    this.order = IntStream.range(0, lattice.size).toArray();
    this.sorted = new int[lattice.size];
    this.keys = new int[lattice.size];
    for (int axis = 0; axis < axes.length; axis++) {
      planes[axis] = axes[axis].coordinate.clone();
      for (int rank = 0; tile[axis] > 1 && rank < lattice.size; rank++) {
        planes[axis][rank] /= tile[axis];
      }
      sort(axis, 0, lattice.size);
    }
  }

  /** Returns a few orders, of which the caller keeps the cheapest. */
  static List<int[]> orders(Lattice lattice, SlotTree slots) {
    int hostSize = slots.hosts.stream().mapToInt(host -> host.node().size).max().orElseThrow();
    List<int[]> orders = new ArrayList<>();
    for (int[] tile : tiles(lattice, hostSize)) {
      Tiler tiler = new Tiler(lattice, tile, slots.hosts.size());
      orders.add(tiler.order(slots.root, /* exactly= */ true));
      orders.add(tiler.order(slots.root, /* exactly= */ false));
    }
    return orders;
  }

  private int[] order(CostNode root, boolean exactly) {
    int[] tileByTile = order.clone();
    exact = exactly;
    arrange(root, 0);
    int[] arranged = order.clone();
    System.arraycopy(tileByTile, 0, order, 0, order.length);
    return arranged;
  }

  /**
   * Returns the boxes of a host's size that keep most traffic, and that of one rank if the best
   * leaves a rim.
   */
  private static List<int[]> tiles(Lattice lattice, int hostSize) {
    List<int[]> boxes = new ArrayList<>();
    boxes(lattice, Bisector.ones(lattice.axes.length), 0, hostSize, boxes);
    boxes.sort(
        Comparator.comparingDouble(
            box ->
                -IntStream.range(0, box.length)
                    .mapToDouble(axis -> lattice.axes[axis].keptIn(box[axis]))
                    .sum()));
    Set<int[]> tiles = new LinkedHashSet<>(boxes.subList(0, Math.min(1, boxes.size())));
    boxes.stream()
        .filter(box -> divides(box, lattice))
        .limit(lattice.size < MIN_RANKS_FOR_ONE_TILE ? 2 : 1)
        .forEach(tiles::add);
    if (boxes.isEmpty() || !divides(boxes.get(0), lattice)) {
      tiles.add(Bisector.ones(lattice.axes.length));
    }
    return List.copyOf(tiles);
  }

  private static void boxes(Lattice lattice, int[] box, int axis, int volume, List<int[]> found) {
    if (volume == 1) {
      found.add(box.clone());
    } else if (axis < box.length) {
      for (int side = 1; side <= Math.min(volume, lattice.axes[axis].extent); side++) {
        if (volume % side == 0) {
          box[axis] = side;
          boxes(lattice, box, axis + 1, volume / side, found);
        }
      }
      box[axis] = 1;
    }
  }

  private static boolean divides(int[] tile, Lattice lattice) {
    return IntStream.range(0, tile.length)
        .allMatch(axis -> lattice.axes[axis].extent % tile[axis] == 0);
  }

  private static int volume(int[] tile) {
    return Arrays.stream(tile).reduce(1, (a, b) -> a * b);
  }

  private void arrange(CostNode node, int first) {
    if (node.isHost() || (hostsAreTiles && node.children.stream().allMatch(CostNode::isHost))) {
      return;
    }
    int[] bounds = node.bounds();
    Arrays.setAll(bounds, child -> first + bounds[child]);
    cut(bounds, 0, node.children.size());
    for (int child = 0; child < node.children.size(); child++) {
      arrange(node.children.get(child), bounds[child]);
    }
  }

  private void cut(int[] bounds, int firstChild, int endChild) {
    int parts = endChild - firstChild;
    if (parts < 2) {
      return;
    }
    GridSplit choices = new GridSplit(axes, extents(bounds[firstChild], bounds[endChild]), tile);
    int[] counts = exact ? choices.exact(parts) : null;
    counts = counts == null ? choices.rounded(parts) : counts;
    int slabs = Ints.constrainToRange(Ints.max(counts), 2, parts);
    sort(Ints.indexOf(counts, Ints.max(counts)), bounds[firstChild], bounds[endChild]);
    for (long slab = 0; slab < slabs; slab++) {
      cut(
          bounds,
          firstChild + (int) (parts * slab / slabs),
          firstChild + (int) (parts * (slab + 1) / slabs));
    }
  }

  /** Returns the sides of a box with the same variance, which a few stray ranks hardly change. */
  private double[] extents(int from, int to) {
    double[] extents = new double[axes.length];
    for (int axis = 0; axis < axes.length; axis++) {
      int[] coordinate = axes[axis].coordinate;
      long sum = 0;
      long squares = 0;
      for (int at = from; at < to; at++) {
        long offset = (long) coordinate[order[at]] - coordinate[order[from]];
        sum += offset;
        squares += offset * offset;
      }
      double mean = (double) sum / (to - from);
      extents[axis] = Math.sqrt(12 * Math.max(0, (double) squares / (to - from) - mean * mean) + 1);
    }
    return extents;
  }

  /**
   * Orders the ranks by plane of tiles, with a counting sort. That is stable, so each tile stays
   * together.
   */
  private void sort(int axis, int from, int to) {
    int[] plane = planes[axis];
    int lowest = Integer.MAX_VALUE;
    int highest = 0;
    for (int at = from; at < to; at++) {
      keys[at] = plane[order[at]];
      lowest = Math.min(lowest, keys[at]);
      highest = Math.max(highest, keys[at]);
    }
    int[] next = new int[highest - lowest + 2];
    for (int at = from; at < to; at++) {
      next[keys[at] - lowest + 1]++;
    }
    for (int key = 1; key < next.length; key++) {
      next[key] += next[key - 1];
    }
    for (int at = from; at < to; at++) {
      sorted[from + next[keys[at] - lowest]++] = order[at];
    }
    System.arraycopy(sorted, from, order, from, to - from);
  }
}
