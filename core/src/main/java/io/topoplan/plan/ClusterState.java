package io.topoplan.plan;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.collect.Maps;
import io.topoplan.model.Cluster;
import io.topoplan.model.GpuId;
import io.topoplan.plan.internal.PlanEngine;
import io.topoplan.plan.internal.state.Books;
import io.topoplan.plan.internal.state.JointPlanner;
import io.topoplan.plan.internal.state.Planners;
import io.topoplan.plan.internal.state.PreemptionSearch;
import io.topoplan.plan.internal.state.Repair;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A scheduler's books: which job holds which GPUs, cores and memory of a cluster, and what is out
 * of service. It decides as a {@link ClusterPlanner} does with its {@link #vacancies}, but keeps an
 * index, so that a job for one host costs about the same on any number of hosts.
 *
 * <pre>{@code
 * ClusterState state = ClusterState.of(cluster);
 * if (state.plan(PlanRequest.of(4)) instanceof Plan plan) {
 *   state.allocate("job-17", plan);
 * }
 * state.release("job-17");
 * }</pre>
 *
 * <p>Threads may share it: each method is atomic, and holds the state's own monitor. Between {@link
 * #plan} and {@link #allocate} another thread can take the same GPUs, and then the latter throws;
 * to rule that out, make both calls in one {@code synchronized (state)} block. A method that throws
 * has changed nothing. Naming a host, GPU or job that it lacks is an {@link
 * IllegalArgumentException}.
 */
public final class ClusterState {
  private Cluster cluster;
  private Books books;
  private Planners planners;

  private ClusterState(Cluster cluster, Books books) {
    this.cluster = cluster;
    this.books = books;
    this.planners = new Planners(books.engine);
  }

  /** Returns the state of an idle cluster. */
  public static ClusterState of(Cluster cluster) {
    return new ClusterState(cluster, new Books(PlanEngine.of(cluster, PathWeights.standard())));
  }

  /**
   * Returns a state that starts from this one, for trying things. Neither sees the other's changes.
   */
  public synchronized ClusterState copy() {
    return new ClusterState(cluster, books.copy());
  }

  /** Returns the cluster, with the hosts that are drained or lost. */
  public synchronized Cluster cluster() {
    return cluster;
  }

  /**
   * Plans a job on what is free, by default with its {@linkplain CoreShare#FAIR fair share} of
   * cores. It changes nothing.
   */
  public synchronized Placement plan(PlanRequest request) {
    return planners.plan(request.toSharingJob(), books.free);
  }

  /**
   * Plans independent jobs so that no two share a GPU or a core. Those that come to one host divide
   * its GPUs so that the slowest has the most bandwidth, which planning one after the other does
   * not. It changes nothing.
   *
   * @return a placement for each request; the plans can all be allocated, even if others are
   *     refused
   */
  public synchronized List<Placement> planTogether(List<PlanRequest> requests) {
    return new JointPlanner(books.copy(), requests.stream().map(PlanRequest::toSharingJob).toList())
        .plan();
  }

  /**
   * Gives a new job what a plan names. A core is taken with all its threads.
   *
   * @throws IllegalStateException if the job exists, or anything of the plan is taken, out of
   *     service or not what the host has
   */
  public synchronized void allocate(String job, Plan plan) {
    checkState(!books.jobs().contains(job), "there is a job %s already", job);
    books.put(job, plan.ranks());
  }

  /**
   * Gives a job another plan in place of its own, such as its {@link #repair}.
   *
   * @throws IllegalStateException as {@link #allocate} does for what the job does not hold already
   */
  public synchronized void reallocate(String job, Plan plan) {
    books.ranks(job);
    books.put(job, plan.ranks());
  }

  /** Frees all that a job holds, and forgets it. */
  public synchronized void release(String job) {
    books.release(job);
  }

  /** Returns the names of the jobs, in the order in which they were last allocated. */
  public synchronized List<String> jobs() {
    return List.copyOf(books.jobs());
  }

  /** Returns the ranks of a job's plan. The state keeps nothing else of that. */
  public synchronized List<Rank> ranks(String job) {
    return books.ranks(job);
  }

  /** Returns what a host has for new jobs. */
  public synchronized Vacancy vacancy(String host) {
    return books.vacancy(books.position(host));
  }

  /** Returns that for every host. */
  public synchronized Map<String, Vacancy> vacancies() {
    return Maps.toMap(cluster.hosts(), this::vacancy);
  }

  /** Keeps new jobs off a host, and returns the jobs that still run on it. */
  public synchronized Set<String> drain(String host) {
    return books.add(Outage.of(host, Optional.empty(), false));
  }

  /** Keeps new jobs off a GPU, and returns the jobs that still run on it. */
  public synchronized Set<String> drain(String host, GpuId gpu) {
    return books.add(Outage.of(host, Optional.of(gpu), false));
  }

  /**
   * Records that a host has failed, and returns the jobs that need a {@link #repair} or their
   * release.
   */
  public synchronized Set<String> lose(String host) {
    return books.add(Outage.of(host, Optional.empty(), true));
  }

  /**
   * Records that a GPU has failed, and returns the jobs that need a {@link #repair} or their
   * release.
   */
  public synchronized Set<String> lose(String host, GpuId gpu) {
    return books.add(Outage.of(host, Optional.of(gpu), true));
  }

  /**
   * Records an outage as those four methods do, as when copying another state's {@link #outages}.
   */
  public synchronized Set<String> add(Outage outage) {
    return books.add(outage);
  }

  /** Puts a host back into service. GPUs that were drained or lost on their own stay so. */
  public synchronized void resume(String host) {
    books.resume(host, Optional.empty());
  }

  /** Puts a GPU back into service. */
  public synchronized void resume(String host, GpuId gpu) {
    books.resume(host, Optional.of(gpu));
  }

  /** Returns what is drained or lost, in the order of the hosts. */
  public synchronized List<Outage> outages() {
    return books.outages();
  }

  /**
   * Changes the cluster, as when hosts, GPUs or switches are added or removed; see {@link
   * Cluster#toBuilder}. Jobs and outages carry over. It takes time linear in the hosts.
   *
   * @throws IllegalArgumentException if a host that has a job is gone
   * @throws IllegalStateException if a job's GPUs, CPUs or memory are gone, or its GPUs are other
   *     cards
   */
  public synchronized void update(Cluster changed) {
    books = books.movedTo(books.engine.changedTo(changed));
    planners = new Planners(books.engine);
    cluster = changed;
  }

  /**
   * Plans a job again whose host or GPU is lost. Only the lost ranks move: to GPUs of the same
   * model, as near to the others as there is room, and those of one host together if they can be.
   * It changes nothing; pass the plan to {@link #reallocate}.
   *
   * @param request the one that the job was planned with
   */
  public synchronized Placement repair(String job, PlanRequest request) {
    return new Repair(books, job, request.toSharingJob()).run();
  }

  /**
   * Finds the cheapest jobs whose end lets another fit. It changes nothing.
   *
   * @param costs the jobs that may be ended, each with a cost that is not negative
   * @return empty if the job would not fit even if all of those ended
   */
  public synchronized Optional<Preemption> preempt(PlanRequest request, Map<String, Long> costs) {
    return new PreemptionSearch(books, request.toSharingJob(), costs).run();
  }
}
