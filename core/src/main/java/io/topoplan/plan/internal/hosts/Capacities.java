package io.topoplan.plan.internal.hosts;

import com.google.common.collect.Iterables;
import io.topoplan.plan.internal.node.Job;
import io.topoplan.plan.internal.node.JobOnKind;
import io.topoplan.plan.internal.node.NodeModel;
import io.topoplan.plan.internal.node.Supply;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What a job, kept to one type of GPU, can get from each offer. It remembers what it has worked
 * out.
 */
public final class Capacities {
  public final Job job;
  private final Function<NodeModel, JobOnKind> onKind;
  private final @Nullable WholeJob whole;
  private final Map<NodeModel, HostCapacity> idle = new HashMap<>();
  private final Map<Offer, HostCapacity> byOffer = new HashMap<>();

  /** Takes null for a job whose size depends on what is free. */
  public Capacities(Job job, Function<NodeModel, JobOnKind> onKind, @Nullable WholeJob whole) {
    this.job = job;
    this.onKind = onKind;
    this.whole = whole;
  }

  /** Returns the same for a job whose size is now known. */
  public Capacities of(WholeJob sized) {
    return new Capacities(job, onKind, sized);
  }

  private HostCapacity ofIdle(NodeModel node) {
    return idle.computeIfAbsent(
        node, unused -> new HostCapacity(new Supply(onKind.apply(node), null), whole, null));
  }

  /**
   * Returns whether a part of the job would have more bandwidth than this on an idle host of any of
   * these kinds.
   */
  boolean hasFasterPart(int quality, List<NodeModel> kinds) {
    return Iterables.any(kinds, kind -> ofIdle(kind).fasterPart(quality) > 0);
  }

  HostCapacity of(Offer offer) {
    HostCapacity known = byOffer.get(offer);
    if (known == null) {
      HostCapacity ofIdle = ofIdle(offer.node);
      known =
          offer.vacancy == null
              ? ofIdle
              : new HostCapacity(new Supply(ofIdle.supply.kind, offer.vacancy), whole, ofIdle);
      byOffer.put(offer, known);
    }
    return known;
  }

  /** Returns the capacity of each host, in the cluster's order. */
  public List<HostCapacity> ofEach(FreeHosts free) {
    return free.offers().stream().map(this::of).toList();
  }

  public int remembered() {
    return byOffer.size();
  }
}
