package io.topoplan.plan.internal.hosts;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import com.google.common.math.IntMath;
import com.google.common.primitives.Ints;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.plan.internal.hosts.TightestHosts.Pick;
import io.topoplan.plan.internal.node.Job;
import java.math.RoundingMode;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Chooses a job's hosts. It finds the tightest set, and then asks for whole tensor groups, more
 * bandwidth and common rails, each for as long as the set stays as tight.
 */
public final class HostChooser {
  private static final int MAX_RAILS_TRIED = 8;

  private final FreeHosts free;
  private final NetworkTree tree;
  private final RealRails cables;
  private final Job job;
  private final int ranks;
  private List<HostCapacity> hosts;

  /** The quality of each host, and the unit of ranks, that later steps must keep. */
  private int quality;

  private TightestHosts.Groups groups = TightestHosts.Groups.NONE;

  public HostChooser(
      FreeHosts free, List<HostCapacity> hosts, Job job, int ranks, RealRails cables) {
    this.cables = cables;
    this.free = free;
    this.tree = free.tree;
    this.hosts = hosts;
    this.job = job;
    this.ranks = ranks;
  }

  public HostOutcome choose() {
    TightestHosts unconstrained = new TightestHosts(free, hosts, 0, groups);
    Optional<Pick> tightest = unconstrained.best(ranks);
    if (tightest.isEmpty()) {
      if (hosts.stream().noneMatch(HostCapacity::gainsBySharingCores)) {
        return new HostOutcome.NoRoom(hosts, unconstrained.mostRoom());
      }
      hosts = HostCapacity.mapEach(hosts, HostCapacity::sharingCoresMore);
      return choose();
    }
    if (job.needsFabric() && tightest.get().level() > 0) {
      tightest = onFewestDomains();
      if (tightest.isEmpty()) {
        return new HostOutcome.OffFabric();
      }
    }
    Pick fastest = withBestLinks(inWholeGroups(tightest.get()));
    boolean fasterSpreadOut = isFasterSpreadOut(fastest);
    Pick pick = onCommonRails(wellCabled(fastest));
    boolean proved =
        pick.top() == null
            || unconstrained.totalRoom() == ranks
            || (pick.leaves() == 1
                && hosts.stream().distinct().count() == 1
                && pick.ranksByHost().values().stream().distinct().count() == 1);
    return new HostOutcome.Chosen(
        allocations(pick, hosts).toList(), pick, proved, fasterSpreadOut, sharesRails(pick));
  }

  private Optional<Pick> search(
      List<HostCapacity> among, int leastQuality, TightestHosts.Groups whole) {
    return new TightestHosts(free, among, leastQuality, whole).best(ranks);
  }

  private Optional<Pick> asTight(Pick other, List<HostCapacity> among, int leastQuality) {
    return search(among, leastQuality, groups)
        .filter(pick -> Pick.TIGHTEST.compare(pick, other) <= 0);
  }

  /**
   * Narrows the hosts for a job that must stay on NVLink, and fits no one host or block. It may
   * take hosts outside blocks, and no more than its size needs unless it says how it is divided.
   */
  private Optional<Pick> onFewestDomains() {
    keepHosts(host -> !tree.parentOf(host).device().block());
    Optional<Pick> pick = search(hosts, 0, groups);
    if (pick.isEmpty() || job.traffic().isPresent() || job.request().ranksPerNode().isPresent()) {
      return pick;
    }
    int[] room = hosts.stream().mapToInt(host -> host.room(0, 1)).toArray();
    int onLargest =
        IntStream.range(0, room.length)
            .filter(host -> !tree.parentOf(host).device().block())
            .map(host -> hosts.get(host).ranksWhenIdle())
            .max()
            .orElseThrow();
    int allowed = IntMath.divide(ranks, Math.max(onLargest, Ints.max(room)), RoundingMode.CEILING);
    if (pick.get().ranksByHost().size() > allowed) {
      keepHosts(host -> (long) room[host] + (allowed - 1L) * onLargest >= ranks);
      pick = search(hosts, 0, groups);
    }
    if (pick.isPresent() && pick.get().ranksByHost().size() > allowed) {
      Set<Integer> roomiest =
          IntStream.range(0, room.length)
              .boxed()
              .sorted(Comparator.comparingInt(host -> -room[host]))
              .limit(allowed)
              .collect(toSet());
      keepHosts(roomiest::contains);
      pick = search(hosts, 0, groups);
    }
    return pick;
  }

  private void keepHosts(IntPredicate kept) {
    List<HostCapacity> all = hosts;
    List<HostCapacity> full = HostCapacity.mapEach(all, host -> host.limitedTo(List.of()));
    hosts =
        IntStream.range(0, all.size())
            .mapToObj(host -> (kept.test(host) ? all : full).get(host))
            .toList();
  }

  /**
   * Keeps each tensor group in one NVLink domain, whatever other hosts that takes. Within a block
   * it keeps them on one host each, if that is as tight.
   */
  private Pick inWholeGroups(Pick tightest) {
    int size = job.groupSize(ranks);
    if (size == 1) {
      return tightest;
    }
    TightestHosts.Groups onHosts = new TightestHosts.Groups(size, false);
    TightestHosts.Groups inBlocks = new TightestHosts.Groups(size, true);
    Optional<Pick> ofHosts = search(hosts, 0, onHosts);
    Optional<Pick> ofBlocks = tree.hasBlocks() ? search(hosts, 0, inBlocks) : Optional.empty();
    if (ofBlocks.isPresent()
        && (ofHosts.isEmpty()
            || ofBlocks.get().level() < ofHosts.get().level()
            || ofBlocks.get().leaves() < ofHosts.get().leaves())) {
      groups = inBlocks;
      return ofBlocks.get();
    }
    groups = ofHosts.isPresent() ? onHosts : groups;
    return ofHosts.orElse(tightest);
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
            * hosts.stream().distinct().mapToInt(HostCapacity::ranksThatFit).max().orElseThrow();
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

  /** Leaves out the hosts whose cables are on the wrong rails, if the job can do without them. */
  private Pick wellCabled(Pick pick) {
    if (pick.top() == null || pick.ranksByHost().keySet().stream().noneMatch(cables::isMiscabled)) {
      return pick;
    }
    List<HostCapacity> all = hosts;
    keepHosts(host -> !cables.isMiscabled(host));
    Optional<Pick> other = asTight(pick, hosts, quality);
    hosts = other.isPresent() ? hosts : all;
    return other.orElse(pick);
  }

  /** Returns whether the job would have more bandwidth on more hosts, or on hosts farther apart. */
  private boolean isFasterSpreadOut(Pick pick) {
    return job.traffic().isEmpty()
        && allocations(pick, hosts).allMatch(part -> part.capacity().isPredictable(part.ranks()))
        && search(hosts, quality + 1, groups)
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
        || job.wantsMig()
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
