package io.topoplan.plan.internal.bandwidth;

import static java.util.Comparator.comparing;

import com.google.common.collect.Iterables;
import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.SetMultimap;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import io.topoplan.model.Device;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.NicId;
import io.topoplan.model.Vertex;
import io.topoplan.model.internal.Routes;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the parts of a node that can change places without changing any route, such as two PCIe
 * switches with the same devices below. Sets of GPUs that differ only by such exchanges have the
 * same bandwidth, so one search serves them all.
 */
final class Symmetry {
  /**
   * A vertex with all below it: a text that describes its PCIe tree, and its GPUs in that order.
   */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Subtree(String shape, int[] gpus) {}

  private final RouteTable table;
  private final SetMultimap<Vertex, Vertex> below = LinkedHashMultimap.create();

  /** Each group of exchangeable subtrees, as the GPUs of each. Inner groups come first. */
  private final List<int[][]> groups = new ArrayList<>();

  Symmetry(RouteTable table) {
    this.table = table;
    Set<Vertex> roots = new LinkedHashSet<>();
    for (Device device : Iterables.concat(table.node.gpus(), table.nics)) {
      Vertex child = device.id();
      for (Vertex parent : Lists.reverse(table.tree.above(child))) {
        below.put(parent, child);
        child = parent;
      }
      roots.add(child);
    }
    join("", roots);
  }

  /** Returns the one set that stands for this and for all that exchanges turn it into. */
  BitSet representative(int[] gpus) {
    BitSet set = new BitSet();
    for (int gpu : gpus) {
      set.set(gpu);
    }
    for (int[][] group : groups) {
      long[] members = new long[group.length];
      for (int i = 0; i < group.length; i++) {
        for (int gpu : group[i]) {
          members[i] = members[i] << 1 | (set.get(gpu) ? 1 : 0);
        }
      }
      Longs.sortDescending(members);
      for (int i = 0; i < group.length; i++) {
        for (int place = group[i].length - 1; place >= 0; place--) {
          set.set(group[i][place], (members[i] & 1) != 0);
          members[i] >>= 1;
        }
      }
    }
    return set;
  }

  private Subtree subtree(Vertex vertex) {
    String uplink =
        table
            .tree
            .uplink(vertex)
            .map(link -> link.kind() + " " + table.arcs.usable(link))
            .orElse("");
    if (vertex instanceof GpuId id) {
      Gpu gpu = table.node.gpu(id);
      return new Subtree(
          uplink + gpu.model() + gpu.generation(), new int[] {table.node.gpus().indexOf(gpu)});
    }
    if (vertex instanceof NicId id) {
      Nic nic = table.node.nic(id);
      long functions = table.nics.stream().filter(other -> Routes.isOneCard(other, nic)).count();
      return new Subtree(uplink + Arcs.gigabitsOf(nic) + functions, new int[0]);
    }
    return join(uplink, below.get(vertex));
  }

  /** Returns the subtree that has these children, and notes which of them are exchangeable. */
  private Subtree join(String uplink, Collection<Vertex> vertices) {
    List<Subtree> children = new ArrayList<>();
    for (Vertex vertex : vertices) {
      children.add(subtree(vertex));
    }
    children.sort(comparing(Subtree::shape));
    StringBuilder shape = new StringBuilder(uplink);
    int[] gpus = {};
    List<List<Subtree>> alike = new ArrayList<>();
    for (Subtree child : children) {
      shape.append('(').append(child.shape()).append(')');
      gpus = Ints.concat(gpus, child.gpus());
      int group = 0;
      while (group < alike.size() && !areExchangeable(alike.get(group).get(0), child)) {
        group++;
      }
      if (group == alike.size()) {
        alike.add(new ArrayList<>());
      }
      alike.get(group).add(child);
    }
    for (List<Subtree> group : alike) {
      if (group.size() > 1) {
        groups.add(group.stream().map(Subtree::gpus).toArray(int[][]::new));
      }
    }
    return new Subtree(shape.toString(), gpus);
  }

  private boolean areExchangeable(Subtree one, Subtree other) {
    if (!one.shape().equals(other.shape()) || one.gpus().length >= Long.SIZE) {
      return false;
    }
    int[] image = IntStream.range(0, table.pcie.length).toArray();
    for (int i = 0; i < one.gpus().length; i++) {
      image[one.gpus()[i]] = other.gpus()[i];
      image[other.gpus()[i]] = one.gpus()[i];
    }
    for (int a : one.gpus()) {
      for (int b = 0; b < image.length; b++) {
        if (!areAlike(table.fabric[a][b], table.fabric[image[a]][image[b]])
            || !areAlike(table.pcie[a][b], table.pcie[image[a]][image[b]])) {
          return false;
        }
      }
    }
    return true;
  }

  private static boolean areAlike(@Nullable Route one, @Nullable Route other) {
    if (one == null || other == null) {
      return one == other;
    }
    return one.reach == other.reach
        && one.width == other.width
        && one.arcs.length == other.arcs.length;
  }
}
