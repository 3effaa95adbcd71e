package io.topoplan.bench;

import io.topoplan.model.GpuId;
import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.GpuRequest;
import io.topoplan.plan.Planner;
import io.topoplan.read.TopologyReader;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiFunction;

/**
 * Runs the same jobs on a DGX-1 with each allocator. Before a job of 1, 2 or 4 GPUs starts, jobs
 * chosen at random leave until it fits and the load before it is at most the given one.
 */
final class JobStream {
  private static final int JOBS = 30_000;

  private JobStream() {}

  static Table run() throws Exception {
    Planner planner = Planner.of(TopologyReader.parse(Matrices.of("dgx1")));
    Yarn yarn = new Yarn(Matrices.of("dgx1"));
    Table table = new Table("Load", "Seed", "YARN's rings off NVLink", "topoplan's", "Fewer by, %");
    for (int load : new int[] {60, 90}) {
      for (int seed = 1; seed <= 3; seed++) {
        int theirs =
            ringsOffNvlink(
                planner,
                load,
                seed,
                (free, count) ->
                    yarn.allocate(yarn.devices(free), count).stream()
                        .map(device -> new GpuId(device.getId()))
                        .toList());
        int ours =
            ringsOffNvlink(
                planner, load, seed, (free, count) -> choose(planner, free, count).gpus());
        table.add(load + "%", seed, theirs, ours, 100.0 * (theirs - ours) / theirs);
      }
    }
    return table;
  }

  private static GpuChoice choose(Planner planner, Collection<GpuId> free, int count) {
    return planner.chooseGpus(GpuRequest.builder(count).freeGpus(free).build()).choiceOrThrow();
  }

  private static int ringsOffNvlink(
      Planner judge, int load, int seed, BiFunction<Set<GpuId>, Integer, List<GpuId>> allocator) {
    Random random = new Random(seed);
    Set<GpuId> free = new TreeSet<>(GpuId.listOf(0, 1, 2, 3, 4, 5, 6, 7));
    List<List<GpuId>> running = new ArrayList<>();
    int off = 0;
    for (int job = 0; job < JOBS; job++) {
      int count = 1 << random.nextInt(3);
      while (free.size() < count || 100 * (8 - free.size()) > 8 * load) {
        free.addAll(running.remove(random.nextInt(running.size())));
      }
      List<GpuId> gpus = allocator.apply(free, count);
      gpus.forEach(free::remove);
      running.add(gpus);
      off +=
          choose(judge, gpus, count)
                  .weakestLink()
                  .filter(link -> !link.pathClass().isFabric())
                  .isPresent()
              ? 1
              : 0;
    }
    return off;
  }
}
