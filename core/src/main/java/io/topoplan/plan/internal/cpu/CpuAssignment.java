package io.topoplan.plan.internal.cpu;

import static java.util.Comparator.comparingInt;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Lists;
import com.google.common.math.IntMath;
import io.topoplan.internal.Plurals;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import io.topoplan.plan.CoreShare;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Refusal;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Gives each rank of a job its CPUs: whole cores near its GPUs, the same number for every rank. */
public final class CpuAssignment {
  /** What had to be shared because there are fewer cores than ranks. */
  public enum Sharing {
    NOTHING,
    CORES,
    CPUS
  }

  private final CoreMap map;
  private final List<int[]> gpusByRank;

  /** The ranks that are bound. */
  private final List<Integer> bound;

  private final Map<Integer, CpuSet> cpus = new TreeMap<>();
  private final List<Core> freeCores;
  private final PlanRequest request;
  private final CoreOffer offer;
  private Sharing sharing = Sharing.NOTHING;
  private int share;
  private final Optional<Refusal> refusal;

  public CpuAssignment(CoreMap map, PlanRequest request, List<int[]> gpusByRank, CoreOffer offer) {
    this.offer = offer;
    this.map = map;
    this.request = request;
    this.gpusByRank = gpusByRank;
    // Without the whole list of CPUs, binding a rank of unknown locality could only crowd others.
    boolean bindAll =
        map.layout.complete()
            || request.freeCpus().isPresent()
            || (request.gpusPerRank() == 0 && !map.layout.packages().isEmpty());
    this.bound =
        IntStream.range(0, gpusByRank.size())
            .filter(rank -> bindAll || !near(rank).isEmpty())
            .boxed()
            .toList();
    this.freeCores =
        map.within(offer.cpus()).stream()
            .map(
                core ->
                    request.useSmt()
                        ? core
                        : core.with(CpuSet.of(core.cpus().first()), core.whole()))
            .toList();
    this.refusal = assign();
  }

  /** Returns why the CPUs could not be assigned, if they could not. */
  public Optional<Refusal> refusal() {
    return refusal;
  }

  private Optional<Refusal> assign() {
    if (bound.isEmpty()) {
      return Optional.empty();
    }
    long needed = (long) request.coresPerRank().orElse(1) * bound.size();
    // Ranks that only drive GPUs can take turns on a CPU. Those without have nothing else.
    boolean crowds =
        request.gpusPerRank() == 0
            && needed > freeCores.stream().mapToInt(core -> core.cpus().size()).sum();
    if (freeCores.isEmpty()
        || crowds
        || (request.coresPerRank().isPresent() && needed > freeCores.size())) {
      int free = freeCores.size();
      String message =
          "the job needs %s, but %s %s known to be free"
              .formatted(Plurals.count(needed, "core"), free, Plurals.isAre(free));
      return Optional.of(Refusal.of(Refusal.Cause.TOO_FEW_CORES, needed, free, message));
    }
    List<Core> units = units();
    if (request.gpusPerRank() == 0) {
      spread(units);
      return Optional.empty();
    }
    List<List<Core>> zones = zones(units);
    int[][][] nearZones =
        bound.stream().map(rank -> nearZones(rank, zones)).toArray(int[][][]::new);
    share = request.coresPerRank().orElseGet(() -> evenShare(zones, nearZones, units.size()));
    CoreMatching matching = new CoreMatching(zones, nearZones);
    // With all cores, the first ranks take one more each of what does not divide.
    int spare = takesAll() && sharing == Sharing.NOTHING ? units.size() - share * bound.size() : 0;
    int[] wanted =
        IntStream.range(0, bound.size()).map(rank -> rank < spare ? share + 1 : share).toArray();
    matching.assignNear(share);
    matching.assignFar(
        wanted,
        (claimant, core) ->
            Arrays.stream(gpusByRank.get(bound.get(claimant)))
                .map(gpu -> map.distance(gpu, core))
                .min()
                .orElseThrow());
    for (int zone = 0; zone < zones.size(); zone++) {
      List<List<Core>> runs = L3Packing.pack(zones.get(zone), matching.holdings(zone));
      for (int claimant = 0; claimant < runs.size(); claimant++) {
        cpus.merge(
            bound.get(claimant),
            CpuSet.unionOf(runs.get(claimant).stream().map(Core::cpus).toList()),
            CpuSet::union);
      }
    }
    return Optional.empty();
  }

  private void spread(List<Core> units) {
    Topology node = map.gpus.topology;
    Map<Integer, Integer> places = new HashMap<>();
    Cpus.coresInLogicalOrder(node)
        .forEach(core -> core.stream().forEach(cpu -> places.put(cpu, places.size())));
    List<Core> inOrder =
        ImmutableList.sortedCopyOf(
            comparingInt(core -> places.getOrDefault(core.cpus().first(), 0)), units);
    List<List<Core>> regions =
        sharing == Sharing.NOTHING
            ? CpuSpread.regions(
                node, inOrder, bound.size(), request.coresPerRank().orElse(1), takesAll())
            : bound.stream()
                .map(
                    rank ->
                        List.of(inOrder.get((int) ((long) rank * inOrder.size() / bound.size()))))
                .toList();
    share =
        request
            .coresPerRank()
            .orElse(
                Math.min(offer.most(), regions.stream().mapToInt(List::size).min().orElseThrow()));
    for (int rank : bound) {
      List<Core> own = takesAll() ? regions.get(rank) : regions.get(rank).subList(0, share);
      cpus.put(rank, CpuSet.unionOf(Lists.transform(own, Core::cpus)));
    }
  }

  /** Returns cores if there is one for each rank; else threads; else each thread several times. */
  private List<Core> units() {
    if (freeCores.size() >= bound.size()) {
      return freeCores;
    }
    List<Core> threads =
        freeCores.stream()
            .flatMap(
                core ->
                    core.cpus().stream()
                        .mapToObj(cpu -> new Core(CpuSet.of(cpu), true, core.domain(), 0)))
            .toList();
    int copies = IntMath.divide(bound.size(), threads.size(), RoundingMode.CEILING);
    sharing = copies == 1 ? Sharing.CORES : Sharing.CPUS;
    return Collections.nCopies(copies, threads).stream().flatMap(List::stream).toList();
  }

  private int evenShare(List<List<Core>> zones, int[][][] nearZones, int units) {
    int most = sharing == Sharing.CPUS ? 1 : Math.min(offer.most(), units / bound.size());
    if (offer.isOwn() || takesAll()) {
      return most;
    }
    int local = new CoreMatching(zones, nearZones).assignNear(most);
    return local > 0 ? local : most;
  }

  private boolean takesAll() {
    return request.coresPerRank().isEmpty() && request.cores().orElse(null) == CoreShare.ALL;
  }

  private List<List<Core>> zones(List<Core> units) {
    List<CpuSet> lists =
        gpusByRank.stream().flatMapToInt(Arrays::stream).mapToObj(map::near).distinct().toList();
    Map<List<Object>, List<Core>> zones = new LinkedHashMap<>();
    for (Core core : units) {
      List<Boolean> nearTo = lists.stream().map(core.cpus()::intersects).toList();
      zones.computeIfAbsent(List.of(core.domain(), nearTo), unused -> new ArrayList<>()).add(core);
    }
    zones.values().forEach(zone -> zone.sort(comparingInt(Core::cache)));
    return List.copyOf(zones.values());
  }

  private int[][] nearZones(int rank, List<List<Core>> zones) {
    boolean anywhere = near(rank).isEmpty();
    return Arrays.stream(gpusByRank.get(rank))
        .mapToObj(map::near)
        .map(
            near ->
                IntStream.range(0, zones.size())
                    .filter(zone -> anywhere || near.intersects(zones.get(zone).get(0).cpus()))
                    .toArray())
        .toArray(int[][]::new);
  }

  /** Returns the CPUs known to be near any of the rank's GPUs. */
  public CpuSet near(int rank) {
    return CpuSet.unionOf(Arrays.stream(gpusByRank.get(rank)).mapToObj(map::near).toList());
  }

  public Optional<CpuSet> cpus(int rank) {
    return Optional.ofNullable(cpus.get(rank));
  }

  /** Returns whether the rank has cores away from its GPUs, and not because its share has those. */
  public boolean lacksNearCores(int rank) {
    return isRemote(rank)
        && !((offer.isOwn() || takesAll()) && near(rank).intersects(cpus(rank).orElseThrow()));
  }

  /** Returns whether the rank's locality is known and it has a core elsewhere. */
  public boolean isRemote(int rank) {
    CpuSet near = near(rank);
    return !near.isEmpty()
        && map.within(cpus(rank).orElse(CpuSet.empty())).stream()
            .anyMatch(core -> !core.cpus().intersects(near));
  }

  /** Returns how many units each bound rank has. */
  public int share() {
    return share;
  }

  /** Returns whether the cores are the fair shares of the ranks' own GPUs. */
  public boolean isOwnShare() {
    return offer.isOwn();
  }

  public Sharing sharing() {
    return sharing;
  }
}
