package io.topoplan.plan;

import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import com.google.common.primitives.Ints;
import io.topoplan.internal.Plurals;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Chooses a job's hosts. It finds the tightest set, and then asks for better links and for common
 * rails for as long as the set stays as tight.
 */
final class HostChooser {
  private static final int MAX_RAILS_TRIED = 8;

  private final SwitchTree tree;
  private final PlanRequest request;
  private List<Offer> offers;
  private int weight;
  private int groupSize = 1;

  HostChooser(SwitchTree tree, List<Offer> offers, PlanRequest request) {
    this.tree = tree;
    this.offers = offers;
    this.request = request;
  }

  Placement plan() {
    HostSearch search = new HostSearch(tree, offers, 0, 1);
    int ranks =
        request
            .ranks()
            .orElse(
                Math.max(request.ranksPerNode().orElse(1), Ints.saturatedCast(search.mostRoom())));
    Optional<HostSearch.Pick> tightest = search.best(ranks);
    if (tightest.isEmpty()) {
      return new Shortage(offers, request, ranks, search.mostRoom()).refusal();
    }
    if (leavesItsBlock(tightest.get())) {
      return Refusal.of(
          Refusal.Cause.BELOW_FLOOR,
          request.gpusFor(ranks),
          offers.stream().mapToLong(offer -> offer.freeGpus.size()).sum(),
          "no block has room for "
              + Plurals.count(ranks, "rank")
              + " on "
              + request.floor().orElseThrow());
    }
    HostSearch.Pick pick = withBestLinks(inWholeGroups(tightest.get(), ranks), ranks);
    pick = onCommonRails(pick, ranks);
    List<Share> shares = new ArrayList<>();
    pick.ranksByHost().forEach((host, count) -> shares.add(offers.get(host).share(host, count)));
    boolean proved =
        pick.top() == null
            || offers.stream().mapToLong(offer -> offer.room(0, 1)).sum() == ranks
            || (pick.leaves() == 1
                && offers.stream().distinct().count() == 1
                && pick.ranksByHost().values().stream().distinct().count() == 1);
    return new HostPlans(tree, shares, request).plan(reasons(pick, proved), proved);
  }

  private boolean leavesItsBlock(HostSearch.Pick pick) {
    return request.floor().filter(PathClass::isFabric).isPresent()
        && pick.level() > 0
        && tree.branches.stream().anyMatch(branch -> branch.level == 0);
  }

  /** Splitting a tensor group costs more than taking another host under the same switch. */
  private HostSearch.Pick inWholeGroups(HostSearch.Pick tightest, int ranks) {
    int size = request.groupSize(ranks);
    Optional<HostSearch.Pick> whole =
        size == 1
            ? Optional.empty()
            : new HostSearch(tree, offers, 0, size)
                .best(ranks)
                .filter(pick -> pick.level() <= tightest.level());
    groupSize = whole.isPresent() ? size : 1;
    return whole.orElse(tightest);
  }

  private HostSearch.Pick withBestLinks(HostSearch.Pick tightest, int ranks) {
    int[] weights =
        offers.stream().distinct().flatMapToInt(Offer::weights).distinct().sorted().toArray();
    for (int i = weights.length - 1; i > 0; i--) {
      Optional<HostSearch.Pick> pick = asTight(tightest, offers, weights[i], ranks);
      if (pick.isPresent()) {
        weight = weights[i];
        return pick.get();
      }
    }
    return tightest;
  }

  private Optional<HostSearch.Pick> asTight(
      HostSearch.Pick other, List<Offer> among, int leastWeight, int ranks) {
    return new HostSearch(tree, among, leastWeight, groupSize)
        .best(ranks)
        .filter(pick -> HostSearch.Pick.TIGHTEST.compare(pick, other) <= 0);
  }

  /** Traffic between GPUs of one position stays on their rail's switch; other traffic leaves it. */
  private HostSearch.Pick onCommonRails(HostSearch.Pick pick, int ranks) {
    if (sharesRails(pick)
        || pick.ranksByHost().keySet().stream()
            .noneMatch(host -> offers.get(host).planner.gpus.hasRails())) {
      return pick;
    }
    for (List<GpuId> rails : railsToTry(pick)) {
      Map<Offer, Offer> limited = new HashMap<>();
      List<Offer> onRails =
          offers.stream()
              .map(offer -> limited.computeIfAbsent(offer, unused -> offer.limitedTo(rails)))
              .toList();
      Optional<HostSearch.Pick> aligned = asTight(pick, onRails, weight, ranks);
      if (aligned.isPresent()) {
        offers = onRails;
        return aligned.get();
      }
    }
    return pick;
  }

  private Stream<List<GpuId>> gpusOfEach(HostSearch.Pick pick) {
    return pick.ranksByHost().entrySet().stream()
        .map(host -> offers.get(host.getKey()).choice(host.getValue()).gpus());
  }

  private boolean sharesRails(HostSearch.Pick pick) {
    return gpusOfEach(pick).flatMap(List::stream).distinct().count()
        == gpusOfEach(pick).mapToInt(List::size).max().orElseThrow();
  }

  /** Returns the best GPUs that the picked hosts all have free, and then the commonest choices. */
  private List<List<GpuId>> railsToTry(HostSearch.Pick pick) {
    int most = Collections.max(pick.ranksByHost().values());
    Set<GpuId> common = new HashSet<>(offers.get(pick.ranksByHost().firstKey()).freeGpus);
    pick.ranksByHost().keySet().forEach(host -> common.retainAll(offers.get(host).freeGpus));
    Predicate<Offer> suits = offer -> offer.weakest(most) >= weight;
    Function<Offer, List<GpuId>> gpus = offer -> offer.choice(most).gpus();
    Multiset<List<GpuId>> choices =
        LinkedHashMultiset.create(offers.stream().filter(suits).map(gpus).toList());
    return Stream.concat(
            Stream.of(offers.get(pick.ranksByHost().firstKey()).limitedTo(common))
                .filter(suits)
                .map(gpus),
            Multisets.copyHighestCountFirst(choices).elementSet().stream())
        .distinct()
        .limit(MAX_RAILS_TRIED)
        .toList();
  }

  private List<String> reasons(HostSearch.Pick pick, boolean proved) {
    SwitchTree.Branch top = pick.top();
    if (top == null) {
      return List.of(
          "The job fits on one host. Of those with room, "
              + tree.hostNames.get(pick.ranksByHost().firstKey())
              + " has the best links, and then the least left over.");
    }
    List<String> reasons = new ArrayList<>();
    reasons.add(
        "The job takes "
            + pick.ranksByHost().size()
            + " hosts"
            + (tree.branches.size() == 1
                ? ""
                : (pick.leaves() == 1 ? "" : ", in " + pick.leaves() + " groups,")
                    + " under "
                    + top.name
                    + "; nothing lower has room for it")
            + ". Among as few hosts, these have the best links inside, and then the least left over"
            + (proved ? "." : ", as far as a greedy search can tell."));
    boolean takesAll =
        pick.ranksByHost().entrySet().stream()
            .allMatch(
                host ->
                    offers.get(host.getKey()).choice(host.getValue()).gpus().size()
                        == offers.get(host.getKey()).planner.gpus.size);
    if (!takesAll && offers.get(pick.ranksByHost().firstKey()).planner.gpus.hasRails()) {
      reasons.add(
          sharesRails(pick)
              ? "Every host uses GPUs of the same positions, and so the same rails."
              : "No set of hosts as tight and as well linked was found with the same GPUs free, so"
                  + " some traffic changes rails.");
    }
    return reasons;
  }
}
