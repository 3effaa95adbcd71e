package io.topoplan.plan.internal.state;

import static com.google.common.base.Preconditions.checkState;
import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSortedSet;
import com.google.common.collect.Iterables;
import io.topoplan.input.UsageException;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.MigInstance;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.plan.MigId;
import io.topoplan.plan.Outage;
import io.topoplan.plan.Rank;
import io.topoplan.plan.Vacancy;
import io.topoplan.plan.internal.PlanEngine;
import io.topoplan.plan.internal.hosts.FreeHosts;
import io.topoplan.plan.internal.node.GpuType;
import io.topoplan.plan.internal.node.NodeModel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Who holds what in a cluster. What is free is worked out from that for each host that changes, so
 * the two cannot drift apart. Not thread-safe.
 */
public final class Books {
  private record Running(List<Rank> ranks, Set<Integer> hosts) {}

  public final PlanEngine engine;
  public final FreeHosts free;
  private final Map<String, Integer> positions;
  private final HostBook[] hosts;
  private final Map<String, Running> jobs;

  public Books(PlanEngine engine) {
    this(
        engine,
        NetworkTree.positions(engine.names),
        Collections.nCopies(engine.names.size(), HostBook.IDLE).toArray(HostBook[]::new),
        Map.of());
  }

  private Books(
      PlanEngine engine,
      Map<String, Integer> positions,
      HostBook[] hosts,
      Map<String, Running> jobs) {
    this.engine = engine;
    this.positions = positions;
    this.hosts = hosts;
    this.jobs = new LinkedHashMap<>(jobs);
    this.free = new FreeHosts(engine.tree, engine.models, this::vacancy);
  }

  public Books copy() {
    return new Books(engine, positions, hosts.clone(), jobs);
  }

  /** Returns these books for a changed cluster, which must still have all that the jobs hold. */
  public Books movedTo(PlanEngine changed) {
    Books moved = new Books(changed);
    jobs.forEach(
        (job, running) -> {
          running.ranks.forEach(rank -> checkUnchanged(job, rank, moved));
          moved.put(job, running.ranks);
        });
    for (Outage outage : outages()) {
      Integer host = moved.positions.get(outage.host());
      if (host != null
          && outage.gpu().map(changed.hosts.get(host).gpuIds()::contains).orElse(true)) {
        moved.add(outage);
      }
    }
    return moved;
  }

  private void checkUnchanged(String job, Rank rank, Books moved) {
    String host = rank.node().orElseThrow();
    checkUsage(
        moved.positions.containsKey(host), "%s cannot go while the job %s is on it", host, job);
    for (GpuId id : rank.gpus()) {
      Gpu before = engine.hosts.get(hostOf(rank)).gpu(id);
      Gpu now =
          Iterables.find(
              moved.engine.hosts.get(moved.hostOf(rank)).gpus(), gpu -> gpu.id().equals(id), null);
      boolean same =
          now != null
              && GpuType.of(moved.engine.models.get(moved.hostOf(rank)), now, false)
                  .covers(GpuType.of(engine.models.get(hostOf(rank)), before, false))
              && now.migEnabled().orElse(false).equals(before.migEnabled().orElse(false))
              && rank.migInstance()
                  .map(own -> instance(now, own).equals(instance(before, own)))
                  .orElse(true);
      checkState(same, "%s of %s cannot change while the job %s has it", id, host, job);
    }
  }

  private static Optional<MigInstance> instance(Gpu gpu, MigId id) {
    return gpu.migInstances().orElse(List.of()).stream().skip(id.index()).findFirst();
  }

  public int position(String host) {
    Integer position = positions.get(host);
    if (position == null) {
      throw new UsageException("the cluster has no host " + host);
    }
    return position;
  }

  int hostOf(Rank rank) {
    return position(
        rank.node().orElseThrow(() -> new UsageException("rank " + rank.rank() + " has no host")));
  }

  public Vacancy vacancy(int host) {
    return hosts[host].vacancy(engine.models.get(host));
  }

  public Set<String> jobs() {
    return jobs.keySet();
  }

  public List<Rank> ranks(String job) {
    return running(job).ranks;
  }

  private Running running(String job) {
    Running running = jobs.get(job);
    if (running == null) {
      throw new UsageException("there is no job " + job);
    }
    return running;
  }

  /**
   * Gives a job these ranks in place of any that it has, or throws and changes nothing. Only what
   * it holds already may be drained or lost.
   */
  public void put(String job, List<Rank> ranks) {
    Map<Integer, List<Rank>> byHost = new LinkedHashMap<>();
    ranks.forEach(
        rank -> byHost.computeIfAbsent(hostOf(rank), unused -> new ArrayList<>()).add(rank));
    Map<Integer, HostBook> changed = new HashMap<>();
    byHost.forEach((host, own) -> changed.put(host, admit(job, host, own)));
    if (jobs.containsKey(job)) {
      release(job);
    }
    changed.forEach(this::set);
    jobs.put(job, new Running(ranks, ImmutableSet.copyOf(byHost.keySet())));
  }

  private HostBook admit(String job, int host, List<Rank> ranks) {
    NodeModel node = engine.models.get(host);
    HostBook others = jobs.containsKey(job) ? hosts[host].without(job::equals) : hosts[host];
    HostBook.Holding holding = HostBook.Holding.of(job, ranks, node);
    Optional<String> obstacle = others.conflictWith(holding, node);
    for (Rank rank : ranks) {
      obstacle = obstacle.or(() -> HostBook.misfit(rank, engine.hosts.get(host)));
      if (others.isOut(rank, outage -> true) && !holds(job, host, rank)) {
        obstacle = Optional.of("it or a GPU is drained or lost");
      }
    }
    if (obstacle.isPresent()) {
      throw new IllegalStateException(
          "the job "
              + job
              + " cannot have its part of "
              + engine.names.get(host)
              + ": "
              + obstacle.get());
    }
    return others.with(holding);
  }

  private boolean holds(String job, int host, Rank rank) {
    return hosts[host].holdings().stream()
        .filter(holding -> holding.job().equals(job))
        .flatMap(holding -> holding.ranks().stream())
        .anyMatch(held -> held.gpus().equals(rank.gpus()));
  }

  public void release(String job) {
    for (int host : hostsOf(job)) {
      set(host, hosts[host].without(job::equals));
    }
    jobs.remove(job);
  }

  Set<Integer> hostsOf(String job) {
    return running(job).hosts;
  }

  private void set(int host, HostBook book) {
    hosts[host] = book.holdings().isEmpty() && book.outages().isEmpty() ? HostBook.IDLE : book;
    free.set(host, vacancy(host));
  }

  /** Shows a host in {@link #free} as if some jobs had ended. The books themselves stay. */
  void suppose(int host, Predicate<String> ended) {
    free.set(host, hosts[host].without(ended).vacancy(engine.models.get(host)));
  }

  public List<Outage> outages() {
    return Arrays.stream(hosts).flatMap(host -> host.outages().stream()).toList();
  }

  /**
   * Adds an outage, and returns the jobs that have ranks there. Draining what is lost leaves it
   * lost.
   */
  public Set<String> add(Outage outage) {
    int host = position(outage.host());
    outage.gpu().ifPresent(gpu -> checkHas(host, gpu));
    HostBook book = hosts[host];
    List<Outage> outages = new ArrayList<>(book.outages());
    outages.remove(Outage.of(outage.host(), outage.gpu(), false));
    if (!outages.contains(Outage.of(outage.host(), outage.gpu(), true))) {
      outages.add(outage);
    }
    set(host, new HostBook(book.holdings(), List.copyOf(outages)));
    HostBook alone = new HostBook(List.of(), List.of(outage));
    return book.holdings().stream()
        .filter(
            holding -> holding.ranks().stream().anyMatch(rank -> alone.isOut(rank, any -> true)))
        .map(HostBook.Holding::job)
        .collect(ImmutableSortedSet.toImmutableSortedSet(Comparator.naturalOrder()));
  }

  public void resume(String name, Optional<GpuId> gpu) {
    int host = position(name);
    gpu.ifPresent(id -> checkHas(host, id));
    set(
        host,
        new HostBook(
            hosts[host].holdings(),
            hosts[host].outages().stream().filter(each -> !each.gpu().equals(gpu)).toList()));
  }

  private void checkHas(int host, GpuId gpu) {
    checkUsage(
        engine.hosts.get(host).gpuIds().contains(gpu), "%s has no %s", engine.names.get(host), gpu);
  }

  boolean isLost(Rank rank) {
    return hosts[hostOf(rank)].isOut(rank, Outage::lost);
  }
}
