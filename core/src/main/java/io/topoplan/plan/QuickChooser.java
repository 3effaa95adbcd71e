package io.topoplan.plan;

import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Answers the commonest requests on a {@link SmallNode}, and remembers a fixed number of answers.
 */
final class QuickChooser {
  /** As many as a node of eight GPUs has questions. */
  private static final int MEMORY_BITS = 12;

  private record Answer(int question, GpuChoice choice) {}

  private final SmallNode node;
  private final CoreMap cores;
  private final int idle;
  private final int usable;
  private final GpuChoice[] alone;

  /**
   * Threads race on this harmlessly: an answer is immutable, and a lost one is worked out again.
   */
  private final @Nullable Answer[] memory = new Answer[1 << MEMORY_BITS];

  QuickChooser(GpuTable gpus, CoreMap cores) {
    this.node = new SmallNode(gpus);
    this.cores = cores;
    this.alone =
        IntStream.range(0, gpus.size)
            .mapToObj(gpu -> gpus.choice(new int[] {gpu}, new int[] {gpu}, 0, true))
            .toArray(GpuChoice[]::new);
    this.idle = node.mask(gpus.ids(gpus.free(Optional.empty())));
    this.usable = node.mask(gpus.ids(gpus.free(Optional.of(gpus.topology.gpuIds()))));
  }

  /** Returns null for a request that needs the general search, or is to be refused. */
  @Nullable GpuChoice choose(GpuRequest request) {
    if (request.goal() == Goal.HOST_BANDWIDTH
        || request.floor().isPresent()
        || !request.requiredGpus().isEmpty()) {
      return null;
    }
    int free = request.freeGpus().isPresent() ? node.mask(request.freeGpus().get()) & usable : idle;
    if (Integer.bitCount(free) < request.count()) {
      return null;
    }
    if (request.count() == 1) {
      return alone[bestAlone(request, free)];
    }
    if (request.freeCpus().isPresent() || request.coresPerGpu() != GpuRequest.ENOUGH_CORES) {
      return search(request, free);
    }
    int kind = (request.count() - 1) << 1 | (request.goal() == Goal.PAIRWISE ? 1 : 0);
    int question = kind << node.gpus.size | free;
    int slot = (question ^ (question >>> MEMORY_BITS) * 0x9e5) & (memory.length - 1);
    Answer answer = memory[slot];
    if (answer == null || answer.question() != question) {
      answer = new Answer(question, search(request, free));
      memory[slot] = answer;
    }
    return answer.choice();
  }

  /** One GPU has no links, so only cores, its NIC and what it leaves behind tell. */
  private int bestAlone(GpuRequest request, int free) {
    int[] freeCores = cores.freeCoresByLocality(request.freeCpus());
    int best = 0;
    long bestSupply = -1;
    long bestTouched = 0;
    for (int rest = free; rest != 0; rest &= rest - 1) {
      int gpu = SmallNode.lowest(rest);
      long localCores = Math.min(freeCores[node.gpus.locality[gpu]], request.coresPerGpu());
      long supply = localCores << Integer.SIZE | node.gpus.bestNicWeight[gpu];
      long touched = node.weightTo(gpu, free);
      if (supply > bestSupply || (supply == bestSupply && touched < bestTouched)) {
        best = gpu;
        bestSupply = supply;
        bestTouched = touched;
      }
    }
    return best;
  }

  private GpuChoice search(GpuRequest request, int free) {
    int[] freeCores = cores.freeCoresByLocality(request.freeCpus());
    return new MaskSearch(node, free, request.count(), freeCores, request.coresPerGpu())
        .choose(request.goal());
  }
}
