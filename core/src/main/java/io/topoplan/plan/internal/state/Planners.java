package io.topoplan.plan.internal.state;

import io.topoplan.plan.Placement;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.internal.JobPlanner;
import io.topoplan.plan.internal.PlanEngine;
import io.topoplan.plan.internal.hosts.FreeHosts;
import io.topoplan.plan.internal.node.Job;
import java.util.HashMap;
import java.util.Map;

/**
 * The planners of recent requests, so that a scheduler's usual jobs cost little. Not thread-safe.
 */
public final class Planners {
  /** Each takes some kilobytes. A kind of eight GPUs needs about 500 for each usual request. */
  private static final int MAX_OFFERS = 12_000;

  private static final int MAX_REQUESTS = 1_024;

  /** A larger job takes long to plan in any case, and its traffic may be large. */
  private static final int MAX_RANKS = 128;

  private final PlanEngine engine;
  private final Map<PlanRequest, JobPlanner> known = new HashMap<>();
  private int offers;

  public Planners(PlanEngine engine) {
    this.engine = engine;
  }

  public Placement plan(Job job, FreeHosts free) {
    if (job.request().ranks().orElse(Integer.MAX_VALUE) > MAX_RANKS) {
      return new JobPlanner(engine, job).plan(free);
    }
    JobPlanner planner = plannerOf(job);
    int before = planner.remembered();
    Placement placement = planner.plan(free);
    offers += planner.remembered() - before;
    // Starting afresh needs no bookkeeping, and changes no answer.
    if (offers > MAX_OFFERS || known.size() > MAX_REQUESTS) {
      known.clear();
      offers = 0;
    }
    return placement;
  }

  private JobPlanner plannerOf(Job job) {
    return known.computeIfAbsent(
        job.request(), unused -> new JobPlanner(engine, job, this::plannerOf));
  }
}
