package io.topoplan.plan;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.internal.Limits;
import io.topoplan.internal.Plurals;
import io.topoplan.plan.internal.mapping.Flows;
import io.topoplan.plan.internal.mapping.Patterns;
import io.topoplan.plan.internal.mapping.TrafficGraph;
import io.topoplan.plan.internal.mapping.TrafficModel;
import java.util.Optional;

/**
 * Who talks to whom in a job, for {@link PlanRequest#traffic}. Direction does not matter, and nor
 * does the unit. Immutable.
 */
public final class Traffic {
  private final TrafficModel model;

  private Traffic(TrafficModel model) {
    this.model = model;
  }

  /**
   * Returns a well-known pattern.
   *
   * <ul>
   *   <li>{@code ring}: ring all-reduce.
   *   <li>{@code all-to-all}.
   *   <li>{@code stencil:8x8x8}: neighbours along each axis, the last axis counting fastest, as in
   *       MPI. {@code torus:8x8x8} also joins each axis's ends.
   *   <li>{@code tp=8,pp=4,dp=16}: Megatron's grid, also with {@code cp}, {@code ep} and {@code
   *       order=tp-cp-ep-dp-pp}. If {@code dp} is left out, it takes up the rest of the job.
   * </ul>
   *
   * @throws IllegalArgumentException if the text is none of these
   */
  public static Traffic pattern(String spec) {
    return new Traffic(Patterns.parse(spec));
  }

  /** Starts traffic of your own, which a plan's reasons will call by this name. */
  public static Builder builder(String name) {
    return new Builder(name);
  }

  /** Returns the number of ranks that this traffic implies; a ring, say, fits any. */
  public Optional<Integer> ranks() {
    return Optional.ofNullable(model.ranks());
  }

  TrafficModel model() {
    return model;
  }

  @Override
  public String toString() {
    return model.name();
  }

  /** Builds {@link Traffic} from up to two million flows. */
  public static final class Builder {
    private final String name;
    private final Flows flows = new Flows();
    private int ranks;

    private Builder(String name) {
      this.name = name;
    }

    /**
     * Adds a flow to any that the pair already has.
     *
     * @throws IllegalArgumentException if a number is negative, or a rank beyond any job's
     */
    public Builder add(int from, int to, long bytes) {
      checkUsage(
          Math.min(from, to) >= 0 && Math.max(from, to) < Limits.MAX_RANKS,
          "a rank must be from 0 to %s",
          Limits.MAX_RANKS - 1);
      checkUsage(bytes >= 0, "bytes must not be negative: %s", bytes);
      flows.add(from, to, bytes);
      ranks = Math.max(ranks, Math.max(from, to) + 1);
      return this;
    }

    /** Returns the traffic. It fits any job that has all the ranks it names. */
    public Traffic build() {
      checkUsage(ranks > 0, "traffic needs at least one flow");
      TrafficGraph graph = flows.graph(ranks);
      String called = name;
      return new Traffic(
          new TrafficModel(
              name,
              ranks,
              jobRanks -> {
                checkUsage(
                    jobRanks >= graph.size(),
                    "%s names rank %s, but the job has %s",
                    called,
                    graph.size() - 1,
                    Plurals.count(jobRanks, "rank"));
                return graph.paddedTo(jobRanks);
              }));
    }
  }
}
