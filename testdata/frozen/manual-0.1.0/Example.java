import io.topoplan.model.*;
import io.topoplan.plan.*;
import io.topoplan.read.TopologyReader;
import java.nio.file.Path;

public class Example {
  public static void main(String[] args) throws Exception {
    Topology node = TopologyReader.read(Path.of("testdata/machines/dgx1-v100.txt"));
    Planner planner = Planner.of(node); // Immutable: share it between threads and like nodes.

    PlanRequest job = PlanRequest.builder().ranks(2).freeGpus(GpuId.listOf(0, 1, 5)).build();
    Placement placement = planner.plan(job);

    if (placement instanceof Plan plan) {
      for (Rank rank : plan.ranks()) {
        System.out.println(rank.gpus() + " on CPUs " + rank.cpus().orElseThrow());
      }
    } else if (placement instanceof Refusal refusal) {
      System.out.println(refusal.message());
    }
  }
}
