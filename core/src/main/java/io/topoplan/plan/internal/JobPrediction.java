package io.topoplan.plan.internal;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.plan.Prediction;
import io.topoplan.plan.internal.bandwidth.JobExtent;
import io.topoplan.plan.internal.hosts.PlannedHost;
import io.topoplan.plan.internal.node.NodeModel;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Predicts a whole job's bandwidth, which is that of its slowest host. */
public final class JobPrediction {
  /** Hosts with the same layout and extent have the same bandwidth. */
  private record Case(PlannedHost part, JobExtent extent) {
    OptionalDouble figure(List<GpuId> gpus) {
      return gpus.isEmpty()
          ? OptionalDouble.empty()
          : part.capacity().node.bandwidth.figure(part.gpus().members(gpus), extent);
    }

    List<GpuId> chosen() {
      return part.layout().choice.gpus();
    }
  }

  private final List<Case> cases = new ArrayList<>();

  /** What rules out a figure, whatever the links are. */
  private final Optional<String> obstacle;

  private @Nullable Case slowest;

  JobPrediction(List<PlannedHost> parts, NetworkTree tree) {
    boolean mixesVendors =
        parts.stream()
            .anyMatch(part -> part.capacity().node.vendor != parts.get(0).capacity().node.vendor);
    obstacle =
        mixesVendors
            ? Optional.of("the hosts have GPUs of several vendors, which no one library joins")
            : Optional.of("MIG instances have no peer access")
                .filter(cause -> parts.get(0).capacity().job.wantsMig());
    Map<Integer, PlannedHost> byHost = Maps.uniqueIndex(parts, PlannedHost::host);
    Map<Integer, JobExtent> extents =
        extents(byHost.keySet(), tree, host -> requireNonNull(byHost.get(host)).capacity().node);
    Set<List<Object>> seen = new HashSet<>();
    double least = Double.POSITIVE_INFINITY;
    for (PlannedHost part : parts) {
      JobExtent extent = requireNonNull(extents.get(part.host()));
      if (seen.add(List.of(part.layout(), extent.hostsInBlock()))) {
        Case next = new Case(part, extent);
        cases.add(next);
        // A host that cannot be predicted counts as the slowest, which leaves the job without a
        // figure.
        double figure = next.figure(next.chosen()).orElse(-1);
        slowest = figure < least ? next : slowest;
        least = Math.min(least, figure);
      }
    }
  }

  /** Returns how far a job on these hosts reaches from each of them. */
  public static Map<Integer, JobExtent> extents(
      Set<Integer> hosts, NetworkTree tree, IntFunction<NodeModel> models) {
    Multiset<Integer> hostsUnder =
        HashMultiset.create(Iterables.transform(hosts, host -> tree.parentOf(host).id()));
    return Maps.toMap(
        hosts,
        host -> {
          NetworkTree.Branch parent = tree.parentOf(host);
          boolean joined = parent.device().block() && models.apply(host).bandwidth.canJoinBlock();
          return new JobExtent(hosts.size(), joined ? hostsUnder.count(parent.id()) : 1);
        });
  }

  /** Returns the slowest host, if the job's bandwidth can be predicted. */
  Optional<PlannedHost> slowestHost() {
    Case worst = requireNonNull(slowest);
    return worst.figure(worst.chosen()).isPresent() ? Optional.of(worst.part()) : Optional.empty();
  }

  /** Returns the prediction, which names the slowest host as given. */
  Optional<Prediction> prediction(@Nullable String host) {
    Case worst = requireNonNull(slowest);
    return obstacle.isPresent() || worst.chosen().isEmpty()
        ? Optional.empty()
        : worst
            .part()
            .capacity()
            .node
            .predict(worst.chosen(), worst.extent())
            .map(
                prediction ->
                    prediction.toBuilder().host(host).ofFirstFreeGpus(ofFirstFreeGpus()).build());
  }

  /** Says why there is no prediction, unless there is one or the job has just one GPU. */
  Optional<String> whyNone() {
    Case worst = requireNonNull(slowest);
    PlannedHost part = worst.part();
    if (worst.chosen().isEmpty()) {
      return Optional.empty();
    }
    return (obstacle.isPresent()
            ? obstacle
            : part.capacity()
                .node
                .bandwidth
                .obstacle(part.gpus().members(worst.chosen()), worst.extent()))
        .map(cause -> "No bandwidth is predicted: " + cause + ".");
  }

  private @Nullable Double ofFirstFreeGpus() {
    boolean differs = false;
    double least = Double.POSITIVE_INFINITY;
    for (Case each : cases) {
      List<GpuId> first = each.part().firstFreeGpus().gpus();
      differs |= !first.equals(each.chosen());
      least = Math.min(least, each.figure(first).orElse(-1));
    }
    return differs && least >= 0 ? least : null;
  }
}
