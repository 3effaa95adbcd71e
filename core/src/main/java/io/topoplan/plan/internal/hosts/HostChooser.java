package io.topoplan.plan.internal.hosts;

import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.model.internal.NetworkTree;
import io.topoplan.plan.internal.hosts.TightestHosts.Pick;
import io.topoplan.plan.internal.node.Job;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Chooses a job's hosts. It finds the tightest set, and then asks for whole tensor groups, more
 * bandwidth and common rails, each for as long as the set stays as tight.
 */
public final class HostChooser {
  private static final int MAX_RAILS_TRIED = 8;

  private final NetworkTree tree;
  private final Job job;
  private final int ranks;
  private List<HostCapacity> hosts;

  /** The quality of each host, and the unit of ranks, that later steps must keep. */
  private int quality;

  private int groupSize = 1;

  public HostChooser(NetworkTree tree, List<HostCapacity> hosts, Job job, int ranks) {
    this.tree = tree;
    this.hosts = hosts;
    this.job = job;
    this.ranks = ranks;
  }

  public HostOutcome choose() {
    TightestHosts unconstrained = new TightestHosts(tree, hosts, 0, 1);
    Optional<Pick> tightest = unconstrained.best(ranks);
    if (tightest.isEmpty()) {
      if (hosts.stream().noneMatch(HostCapacity::gainsBySharingCores)) {
        return new HostOutcome.NoRoom(hosts, unconstrained.mostRoom());
      }
      hosts = HostCapacity.mapEach(hosts, HostCapacity::sharingCoresMore);
      return choose();
    }
    if (leavesItsBlock(tightest.get())) {
      return new HostOutcome.NoBlock();
    }
    Pick fastest = withBestLinks(inWholeGroups(tightest.get()));
    boolean fasterSpreadOut = isFasterSpreadOut(fastest);
    Pick pick = onCommonRails(fastest);
    boolean proved =
        pick.top() == null
            || unconstrained.totalRoom() == ranks
            || (pick.leaves() == 1
                && hosts.stream().distinct().count() == 1
                && pick.ranksByHost().values().stream().distinct().count() == 1);
    return new HostOutcome.Chosen(
        allocations(pick, hosts).toList(), pick, proved, fasterSpreadOut, sharesRails(pick));
  }

  private Optional<Pick> search(List<HostCapacity> among, int leastQuality, int group) {
    return new TightestHosts(tree, among, leastQuality, group).best(ranks);
  }

  private Optional<Pick> asTight(Pick other, List<HostCapacity> among, int leastQuality) {
    return search(among, leastQuality, groupSize)
        .filter(pick -> Pick.TIGHTEST.compare(pick, other) <= 0);
  }

  private boolean leavesItsBlock(Pick pick) {
    return job.request().floor().filter(PathClass::isFabric).isPresent()
        && pick.level() > 0
        && tree.hasBlocks();
  }

  /**
   * Keeps tensor groups on one host each. Splitting one costs more than taking another host under
   * the same switch.
   */
  private Pick inWholeGroups(Pick tightest) {
    int size = job.groupSize(ranks);
    Optional<Pick> whole =
        size == 1
            ? Optional.empty()
            : search(hosts, 0, size).filter(pick -> pick.level() <= tightest.level());
    groupSize = whole.isPresent() ? size : 1;
    return whole.orElse(tightest);
  }

  /** Raises the quality of the worst host as far as it can go. */
  private Pick withBestLinks(Pick tightest) {
    quality =
        allocations(tightest, hosts)
            .mapToInt(part -> part.capacity().quality(part.ranks()))
            .min()
            .orElseThrow();
    if (tightest.top() == null) {
      return tightest;
    }
    // Among as few hosts, none can have fewer ranks than the others leave.
    long onOthers =
        (tightest.ranksByHost().size() - 1L)
            * hosts.stream()
                .distinct()
                .mapToInt(HostCapacity::ranksByGpusAndCores)
                .max()
                .orElseThrow();
    int fewest = (int) Math.max(1, ranks - onOthers);
    int[] better =
        hosts.stream()
            .distinct()
            .flatMapToInt(host -> host.qualities(fewest))
            .filter(each -> each > quality)
            .distinct()
            .sorted()
            .toArray();
    for (int i = better.length - 1; i >= 0; i--) {
      Optional<Pick> pick = asTight(tightest, hosts, better[i]);
      if (pick.isPresent()) {
        quality = better[i];
        return pick.get();
      }
    }
    return tightest;
  }

  /** Returns whether the job would have more bandwidth on more hosts, or on hosts farther apart. */
  private boolean isFasterSpreadOut(Pick pick) {
    return job.traffic().isEmpty()
        && allocations(pick, hosts).allMatch(part -> part.capacity().isPredictable(part.ranks()))
        && search(hosts, quality + 1, groupSize)
            .filter(
                other ->
                    allocations(other, hosts)
                        .allMatch(part -> part.capacity().isPredictable(part.ranks())))
            .isPresent();
  }

  /**
   * Moves the job to the same GPUs on every host, unless that costs local cores. Traffic between
   * GPUs of one index stays on their rail's switch.
   */
  private Pick onCommonRails(Pick pick) {
    if (sharesRails(pick)
        || allocations(pick, hosts).noneMatch(part -> part.capacity().node.gpus.hasRails())) {
      return pick;
    }
    for (List<GpuId> rails : railsToTry(pick)) {
      List<HostCapacity> onRails = HostCapacity.mapEach(hosts, host -> host.limitedTo(rails));
      Optional<Pick> aligned =
          asTight(pick, onRails, quality)
              .filter(other -> coreShortage(other, onRails) <= coreShortage(pick, hosts));
      if (aligned.isPresent()) {
        hosts = onRails;
        return aligned.get();
      }
    }
    return pick;
  }

  private static long coreShortage(Pick pick, List<HostCapacity> among) {
    return allocations(pick, among)
        .mapToLong(part -> part.capacity().coreShortage(part.ranks()))
        .sum();
  }

  private boolean sharesRails(Pick pick) {
    List<List<GpuId>> gpus =
        allocations(pick, hosts)
            .map(part -> part.capacity().choice(part.ranks()).gpus())
            .distinct()
            .toList();
    return gpus.stream().flatMap(List::stream).distinct().count()
        == gpus.stream().mapToInt(List::size).max().orElseThrow();
  }

  /** Returns the best GPUs that the picked hosts all have free, and then the commonest choices. */
  private List<List<GpuId>> railsToTry(Pick pick) {
    int most = Collections.max(pick.ranksByHost().values());
    HostCapacity first = hosts.get(pick.ranksByHost().firstKey());
    Set<GpuId> common = new HashSet<>(first.node.gpus.topology.gpuIds());
    allocations(pick, hosts)
        .map(HostAllocation::capacity)
        .distinct()
        .forEach(host -> common.retainAll(host.node.gpus.ids(host.freeGpus.stream().toArray())));
    Predicate<HostCapacity> suits = host -> host.reaches(most, quality);
    Function<HostCapacity, List<GpuId>> gpus = host -> host.choice(most).gpus();
    Multiset<List<GpuId>> choices =
        LinkedHashMultiset.create(hosts.stream().filter(suits).map(gpus).toList());
    return Stream.concat(
            Stream.of(first.limitedTo(common)).filter(suits).map(gpus),
            Multisets.copyHighestCountFirst(choices).elementSet().stream())
        .distinct()
        .limit(MAX_RAILS_TRIED)
        .toList();
  }

  private static Stream<HostAllocation> allocations(Pick pick, List<HostCapacity> among) {
    return pick.ranksByHost().entrySet().stream()
        .map(host -> new HostAllocation(host.getKey(), among.get(host.getKey()), host.getValue()));
  }
}
