package io.topoplan.launch;

import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.Fixtures;
import io.topoplan.launch.internal.RunningRank;
import io.topoplan.launch.internal.shell.Surroundings;
import io.topoplan.model.Cluster;
import io.topoplan.model.Gpu;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** A node's GPUs are chosen and named alike, however the node reaches the planner. */
class SameGpusEverywhereTest {
  private static final LaunchOptions DEFAULTS = LaunchOptions.builder().build();

  private static Topology dgx1(UnaryOperator<Gpu> change) {
    Topology node = Fixtures.machine("dgx1-v100");
    return node.toBuilder().hostName("a").gpus(node.gpus().stream().map(change).toList()).build();
  }

  @Test
  void aFleetOfOneExportsUuidsAsItsSourceDoes() {
    Topology node =
        dgx1(gpu -> gpu.toBuilder().uuid("GPU-" + new UUID(0, gpu.id().index())).build());
    Cluster fleet = Cluster.builder().add("a", node).build();
    Plan plan = ClusterPlanner.of(fleet).plan(PlanRequest.of(2)).planOrThrow();

    assertThat(Launch.of(fleet, plan, DEFAULTS).environment(0))
        .isEqualTo(
            Launch.of(node, Planner.of(node).plan(PlanRequest.of(2)).planOrThrow(), DEFAULTS)
                .environment(0))
        .extractingByKey("CUDA_VISIBLE_DEVICES")
        .asString()
        .startsWith("GPU-");
  }

  @Test
  void runAndPlanAgreeOnTheVendorOfAMixedNode() {
    Topology node =
        dgx1(
            gpu ->
                gpu.toBuilder().vendor(gpu.id().index() == 0 ? Vendor.NVIDIA : Vendor.AMD).build());
    RunningRank running =
        RunningRank.of(
            node,
            Surroundings.of(Map.of("LOCAL_RANK", "0", "LOCAL_WORLD_SIZE", "2")),
            node.cpus().online(),
            Optional.empty());

    assertThat(running.plan(PlanRequest.of(2)).planOrThrow().ranks())
        .isEqualTo(Planner.of(node).plan(PlanRequest.of(2)).planOrThrow().ranks());
  }
}
