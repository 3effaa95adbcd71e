package io.topoplan.plan.internal.bandwidth;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.Link;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Holds PCIe routes to the rates that were measured. A pair gets no more than its own rate. Pairs
 * are measured one at a time, so their rates do not add up: a GPU sends no more than to its fastest
 * peer, and a link between NUMA nodes carries no more than for its fastest pair.
 */
final class MeasuredLimits {
  private final Arcs arcs;
  private final Table<GpuId, GpuId, Integer> ofPair = HashBasedTable.create();
  private final Map<GpuId, Integer> ofSender = new HashMap<>();
  private final Set<Link> betweenNumaNodes = new HashSet<>();

  MeasuredLimits(Arcs arcs) {
    this.arcs = arcs;
  }

  /** Takes in one direction of a measured path, with the sender's slot and the arcs on its way. */
  void add(DevicePath path, GpuId from, GpuId to, Link slot, int[] way) {
    double rate = path.gigabytesPerSecond().orElseThrow();
    int limit = arcs.addMeasured(slot, rate);
    ofPair.put(from, to, limit);
    arcs.raiseTo(ofSender.computeIfAbsent(from, unused -> arcs.addMeasured(slot, rate)), limit);
    for (int arc : way) {
      Link link = arcs.link(arc);
      if (link.kind() == Link.Kind.SMP && betweenNumaNodes.add(link)) {
        arcs.setTo(arc, limit);
      }
      arcs.raiseTo(arc, limit);
    }
  }

  /** Returns the arcs that a pair's route must also take; none if it was not measured. */
  int[] of(GpuId from, GpuId to) {
    Integer pair = ofPair.get(from, to);
    Integer sender = ofSender.get(from);
    return pair == null || sender == null ? new int[0] : new int[] {pair, sender};
  }
}
