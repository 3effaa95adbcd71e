package io.topoplan.plan;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.auto.value.AutoValue;
import io.topoplan.model.Assumption;
import io.topoplan.model.Link;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The all-reduce bus bandwidth that NCCL or RCCL should reach on some GPUs with large messages, as
 * {@code all_reduce_perf} prints it under {@code busbw}. Figures are GB/s. It comes from a model,
 * which docs/cost-model.md describes.
 */
@AutoValue
public abstract class Prediction {
  Prediction() {}

  /** Starts a prediction with these values. */
  public static Builder builder(
      double busGigabytesPerSecond, double low, double high, String bottleneck) {
    checkArgument(
        0 <= low && low <= busGigabytesPerSecond && busGigabytesPerSecond <= high,
        "the bandwidth %s is not within its range, %s to %s",
        busGigabytesPerSecond,
        low,
        high);
    return new AutoValue_Prediction.Builder()
        .busGigabytesPerSecond(busGigabytesPerSecond)
        .low(low)
        .high(high)
        .bottleneck(bottleneck)
        .links(List.of())
        .assumptions(List.of());
  }

  /** Returns the likeliest figure. */
  public abstract double busGigabytesPerSecond();

  /** Returns the least that a healthy node should reach. */
  public abstract double low();

  /** Returns the most that it should reach. */
  public abstract double high();

  /** Returns what limits the figure, as words that can follow "limited by". */
  public abstract String bottleneck();

  /**
   * Returns the links of the node's graph that make up the bottleneck. For a NIC, its PCIe link.
   */
  public abstract List<Link> links();

  /** Returns the host that has the bottleneck, if the job has several that differ. */
  public abstract Optional<String> host();

  /** Returns the figure for just taking the first free GPUs, if a plan took others. */
  public abstract Optional<Double> ofFirstFreeGpus();

  /** Returns the guesses that widen the range, each with the command that would narrow it. */
  public abstract List<Assumption> assumptions();

  /** Returns a builder that starts from this prediction. */
  public abstract Builder toBuilder();

  /** Builds a {@link Prediction}. Where a setter takes null, null means none. */
  @AutoValue.Builder
  public abstract static class Builder {
    Builder() {}

    abstract Builder busGigabytesPerSecond(double figure);

    abstract Builder low(double figure);

    abstract Builder high(double figure);

    abstract Builder bottleneck(String words);

    /** Sets {@link Prediction#links}. */
    public abstract Builder links(List<Link> links);

    /** Sets {@link Prediction#host}. */
    public abstract Builder host(@Nullable String host);

    /** Sets {@link Prediction#ofFirstFreeGpus}. */
    public abstract Builder ofFirstFreeGpus(@Nullable Double figure);

    /** Sets {@link Prediction#assumptions}. */
    public abstract Builder assumptions(List<Assumption> assumptions);

    abstract Prediction autoBuild();

    /** Returns the prediction. */
    public final Prediction build() {
      Prediction given = autoBuild();
      return links(List.copyOf(given.links()))
          .assumptions(List.copyOf(given.assumptions()))
          .autoBuild();
    }
  }
}
