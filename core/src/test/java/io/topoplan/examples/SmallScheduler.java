package io.topoplan.examples;

import io.topoplan.plan.ClusterState;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Preemption;
import io.topoplan.plan.Refusal;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Starts jobs in the order of their arrival. It is for one thread. */
public final class SmallScheduler {
  private final ClusterState state;
  private final Map<String, PlanRequest> requests = new HashMap<>();
  private final Deque<String> waiting = new ArrayDeque<>();

  /** Takes a state, which may have been restored, and the requests of the jobs that run in it. */
  public SmallScheduler(ClusterState state, Map<String, PlanRequest> running) {
    requests.putAll(running);
    this.state = state;
  }

  /** Queues a job, unless it could never start. */
  public void submit(String job, PlanRequest request) {
    if (state.plan(request) instanceof Refusal refusal && !refusal.canEverFit()) {
      throw new IllegalArgumentException(refusal.message());
    }
    requests.put(job, request);
    waiting.add(job);
    startWhatFits();
  }

  /** Takes back what a job had. */
  public void finish(String job) {
    state.release(job);
    requests.remove(job);
    startWhatFits();
  }

  /** Moves the ranks of a failed host. A job for which there is no room goes back to the queue. */
  public void hostFailed(String host) {
    for (String job : state.lose(host)) {
      if (state.repair(job, requests.get(job)) instanceof Plan plan) {
        state.reallocate(job, plan);
      } else {
        requeue(job);
      }
    }
    startWhatFits();
  }

  /**
   * Starts a job at once, at the least cost to others. Returns false if ending all of them would
   * not do.
   */
  public boolean startNow(String job, PlanRequest request, Map<String, Long> costOfEnding) {
    Optional<Preemption> answer = state.preempt(request, costOfEnding);
    if (answer.isPresent()) {
      answer.get().jobs().forEach(this::requeue);
      requests.put(job, request);
      state.allocate(job, answer.get().plan());
    }
    return answer.isPresent();
  }

  private void requeue(String job) {
    state.release(job);
    waiting.addFirst(job);
  }

  private void startWhatFits() {
    while (!waiting.isEmpty() && state.plan(requests.get(waiting.peek())) instanceof Plan plan) {
      state.allocate(waiting.remove(), plan);
    }
  }
}
