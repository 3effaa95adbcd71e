package io.topoplan.plan.internal.mapping;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.math.IntMath;
import io.topoplan.input.UsageException;
import io.topoplan.internal.Limits;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.SafeText;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Parses the name of a traffic pattern, and makes the simple patterns. */
public final class Patterns {
  private static final Pattern STENCIL =
      Pattern.compile("(stencil|torus):(\\d{1,9}(?:x\\d{1,9}){0,11})");

  private Patterns() {}

  public static TrafficModel parse(String text) {
    String spec = Ascii.toLowerCase(CharMatcher.whitespace().removeFrom(text));
    Matcher stencil = STENCIL.matcher(spec);
    if (stencil.matches()) {
      int[] extents =
          Splitter.on('x').splitToStream(stencil.group(2)).mapToInt(Integer::parseInt).toArray();
      return stencil(spec, extents, stencil.group(1).equals("torus"));
    }
    if (spec.contains("=")) {
      return new MegatronGrid(spec).traffic();
    }
    return switch (spec) {
      case "ring", "all-reduce", "allreduce", "ring-allreduce", "ring-all-reduce" ->
          new TrafficModel(
              "ring",
              null,
              ranks -> grid(new int[] {ranks}, ranks, true),
              1,
              ranks -> 1,
              ranks -> spec.endsWith("reduce"));
      case "all-to-all", "alltoall" -> new TrafficModel("all-to-all", null, null);
      default ->
          throw new UsageException(
              SafeText.quote(text)
                  + " is not a pattern such as ring, all-to-all, stencil:8x8x8, torus:8x8 or"
                  + " tp=8,pp=4,dp=16");
    };
  }

  private static TrafficModel stencil(String spec, int[] extents, boolean wraps) {
    int ranks = ranks(spec, Arrays.stream(extents));
    return new TrafficModel(
        spec, ranks, jobRanks -> grid(extents, checkRanks(spec, ranks, jobRanks), wraps));
  }

  static int ranks(String spec, IntStream factors) {
    int ranks = factors.reduce(1, IntMath::saturatedMultiply);
    checkUsage(
        ranks > 0 && ranks <= Limits.MAX_RANKS,
        "the pattern %s must have 1 to %s ranks",
        spec,
        Limits.MAX_RANKS);
    return ranks;
  }

  static int checkRanks(String spec, int ranks, int jobRanks) {
    checkUsage(
        jobRanks == ranks,
        "the pattern %s has %s, but the job has %s",
        spec,
        Plurals.count(ranks, "rank"),
        jobRanks);
    return ranks;
  }

  private static TrafficGraph grid(int[] extents, int ranks, boolean wraps) {
    Flows flows = new Flows();
    int stride = ranks;
    for (int extent : extents) {
      stride /= extent;
      addLines(flows, ranks, stride, extent, wraps, 1);
    }
    return flows.graph(ranks);
  }

  /** Adds a flow from each rank to its next along one axis of a grid. */
  static void addLines(Flows flows, int ranks, int stride, int extent, boolean wraps, int amount) {
    for (int rank = 0; rank < ranks; rank++) {
      if (rank / stride % extent < extent - 1) {
        flows.add(rank, rank + stride, amount);
      } else if (wraps) {
        flows.add(rank, rank - stride * (extent - 1), amount);
      }
    }
  }
}
