package io.topoplan.bench;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Cluster;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Vacancy;
import io.topoplan.read.TopologyReader;
import io.topoplan.slurm.TopologyConf;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;

/**
 * A planner of DGX A100s that uses only the first release's API, so that it can be loaded beside
 * that release's jars.
 */
public final class ReleasePlanner implements IntConsumer {
  private final ClusterPlanner planner;
  private final Map<String, Vacancy> free = new HashMap<>();

  /** Takes the node's files, a topology.conf, and each host's free GPUs and CPUs as lists. */
  public ReleasePlanner(
      Path matrix, Path lscpu, String network, Map<String, List<String>> vacancies)
      throws InputException {
    Topology node = TopologyReader.read(matrix, lscpu);
    planner =
        ClusterPlanner.of(
            Cluster.builder()
                .addAll(List.copyOf(vacancies.keySet()), node)
                .network(TopologyConf.read(Source.of("network", network)))
                .build());
    vacancies.forEach(
        (host, lists) ->
            free.put(
                host,
                Vacancy.of(
                    CpuSet.parse(lists.get(0)).stream().mapToObj(GpuId::new).toList(),
                    CpuSet.parse(lists.get(1)))));
  }

  @Override
  public void accept(int gpus) {
    planner.plan(PlanRequest.of(gpus), free).planOrThrow();
  }
}
