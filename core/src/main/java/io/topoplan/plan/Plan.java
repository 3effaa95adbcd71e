package io.topoplan.plan;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.auto.value.AutoValue;
import io.topoplan.model.Assumption;
import io.topoplan.model.DevicePath;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Where each rank of a job goes, and why. */
@AutoValue
public abstract non-sealed class Plan implements Placement {
  Plan() {}

  /** Starts a plan of your own making, which claims to be nothing more than these ranks. */
  public static Builder builder(List<Rank> ranks) {
    return new AutoValue_Plan.Builder()
        .ranks(inOrder(ranks))
        .goal(Goal.COLLECTIVE)
        .optimal(false)
        .reasons(List.of())
        .compromises(List.of())
        .assumptions(List.of());
  }

  private static List<Rank> inOrder(List<Rank> ranks) {
    for (int i = 0; i < ranks.size(); i++) {
      checkArgument(
          ranks.get(i).rank() == i, "rank %s stands where rank %s belongs", ranks.get(i).rank(), i);
    }
    return List.copyOf(ranks);
  }

  /** Returns the ranks, from 0. */
  public abstract List<Rank> ranks();

  /** Returns what the choice of GPUs optimised. */
  public abstract Goal goal();

  /** Returns whether the hosts, the GPUs and any mapping of ranks are all proved best. */
  public abstract boolean optimal();

  /**
   * Returns the bandwidth that the job should reach, if that {@linkplain Planner#predict can be
   * predicted}.
   */
  public abstract Optional<Prediction> prediction();

  /**
   * Returns the weakest link of the best ring through the job's GPUs. One GPU has none, nor has a
   * job that crosses the network; see {@link #prediction}.
   */
  public abstract Optional<DevicePath> weakestLink();

  /** Returns the same for as many GPUs taken from the start of those that were free. */
  public abstract Optional<DevicePath> weakestLinkOfFirstGpus();

  /** Returns how near the job's traffic stays, if the request gave any. */
  public abstract Optional<Mapping> mapping();

  /** Returns a sentence for each decision. */
  public abstract List<String> reasons();

  /** Returns what had to be given up. */
  public abstract List<Compromise> compromises();

  /** Returns the facts that this plan rests on and that were not read. */
  public abstract List<Assumption> assumptions();

  @Override
  public final Plan planOrThrow() {
    return this;
  }

  /** Returns a builder that starts from this plan. */
  public abstract Builder toBuilder();

  /** Returns a builder that starts from this plan, but has other ranks. */
  public final Builder withRanks(List<Rank> ranks) {
    return toBuilder().ranks(inOrder(ranks));
  }

  /** Builds a {@link Plan}. */
  @AutoValue.Builder
  public abstract static class Builder {
    Builder() {}

    abstract Builder ranks(List<Rank> ranks);

    /** Sets {@link Plan#goal}. */
    public abstract Builder goal(Goal goal);

    /** Sets {@link Plan#optimal}. */
    public abstract Builder optimal(boolean optimal);

    /** Sets {@link Plan#prediction}; null for none. */
    public abstract Builder prediction(@Nullable Prediction prediction);

    /** Sets {@link Plan#weakestLink}; null for none. */
    public abstract Builder weakestLink(@Nullable DevicePath link);

    /** Sets {@link Plan#weakestLinkOfFirstGpus}; null for none. */
    public abstract Builder weakestLinkOfFirstGpus(@Nullable DevicePath link);

    /** Sets {@link Plan#mapping}; null for none. */
    public abstract Builder mapping(@Nullable Mapping mapping);

    /** Sets {@link Plan#reasons}. */
    public abstract Builder reasons(List<String> reasons);

    /** Sets {@link Plan#compromises}. */
    public abstract Builder compromises(List<Compromise> compromises);

    /** Sets {@link Plan#assumptions}. */
    public abstract Builder assumptions(List<Assumption> assumptions);

    abstract Plan autoBuild();

    /** Returns the plan. */
    public final Plan build() {
      Plan given = autoBuild();
      return reasons(List.copyOf(given.reasons()))
          .compromises(List.copyOf(given.compromises()))
          .assumptions(List.copyOf(given.assumptions()))
          .autoBuild();
    }
  }
}
