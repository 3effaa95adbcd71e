package io.topoplan.plan;

import static java.util.Objects.requireNonNull;

import io.topoplan.model.GpuId;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What one request can get from a host. Hosts of one kind with the same things free share one. */
final class Offer {
  /** The weakest link of a count of GPUs that cannot be had. */
  private static final int IMPOSSIBLE = -1;

  final Planner planner;
  final PlanRequest request;
  final List<GpuId> freeGpus;
  final int freeCores;

  /** The best choice of each number of GPUs that whole ranks can need. */
  private final @Nullable GpuChoice[] choices;

  private final int mostRanks;

  Offer(Planner planner, PlanRequest request) {
    this.planner = planner;
    this.request = request;
    this.freeGpus = planner.gpus.ids(planner.gpus.free(request.freeGpus()));
    this.freeCores = planner.cores.coresToDeal(request);
    int ranks = Math.min(ranksByGpus(), freeCores / request.coresPerRank().orElse(1));
    int each = request.ranksPerNode().orElse(0);
    this.mostRanks = each == 0 ? ranks : ranks >= each ? each : 0;
    this.choices = new GpuChoice[(int) request.gpusFor(mostRanks) + 1];
    int fewest =
        Math.max(request.requiredGpus().size(), each == 0 ? 1 : Math.max(1, choices.length - 1));
    for (int count = fewest; count < choices.length; count++) {
      if (count % request.gpusPerRank() == 0
          && planner.chooseGpus(request.gpuRequest(count).freeGpus(freeGpus).build())
              instanceof GpuChoice choice) {
        choices[count] = choice;
      }
    }
  }

  int ranksByGpus() {
    return freeGpus.size() / request.gpusPerRank() * request.ranksPerGpu();
  }

  GpuChoice choice(int ranks) {
    return requireNonNull(choices[(int) request.gpusFor(ranks)]);
  }

  /** Returns the weight of the weakest link that so many ranks would have here. */
  int weakest(int ranks) {
    GpuChoice choice = ranks > mostRanks ? null : choices[(int) request.gpusFor(ranks)];
    return choice == null ? IMPOSSIBLE : planner.gpus.weakestWeight(choice);
  }

  /** Returns the most ranks, in whole groups, that fit here with no link below this weight. */
  int room(int weight, int groupSize) {
    int ranks = mostRanks / groupSize * groupSize;
    while (ranks > 0 && weakest(ranks) < weight) {
      ranks -= groupSize;
    }
    return ranks;
  }

  IntStream weights() {
    return IntStream.rangeClosed(1, mostRanks)
        .map(this::weakest)
        .filter(weight -> weight != IMPOSSIBLE);
  }

  Offer limitedTo(Collection<GpuId> gpus) {
    return new Offer(
        planner,
        request.toBuilder().freeGpus(freeGpus.stream().filter(gpus::contains).toList()).build());
  }

  Share share(int host, int ranks) {
    return new Share(host, planner, request.toBuilder().ranks(ranks).build());
  }
}
