package io.topoplan.plan;

import com.google.auto.value.AutoValue;
import com.google.common.collect.ImmutableList;
import java.util.Collection;
import java.util.List;

/** The running jobs to end so that another fits, from {@link ClusterState#preempt}. */
@AutoValue
public abstract class Preemption {
  Preemption() {}

  /** Returns a preemption with these values. */
  public static Preemption of(Collection<String> jobs, long cost, Plan plan, boolean optimal) {
    return new AutoValue_Preemption(ImmutableList.sortedCopyOf(jobs), cost, plan, optimal);
  }

  /** Returns the jobs, in the order of their names; none if the job fits as it is. */
  public abstract List<String> jobs();

  /** Returns the sum of their costs. */
  public abstract long cost();

  /** Returns the plan to allocate once they are released. */
  public abstract Plan plan();

  /** Returns whether no other set is cheaper. That is always proved among up to 12 jobs. */
  public abstract boolean optimal();
}
