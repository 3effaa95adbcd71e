package example;

import io.topoplan.input.Source;
import io.topoplan.json.PlanJson;
import io.topoplan.model.Topology;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.read.TopologyReader;
import io.topoplan.read.TrafficCsv;
import java.nio.file.Path;

/** Plans a job, and touches each of the library's dependencies on the way. */
public final class Main {
  private Main() {}

  /** Takes a capture. */
  public static void main(String[] args) throws Exception {
    Topology node = TopologyReader.read(Path.of(args[0]));
    Source traffic = Source.of("traffic", "from,to,bytes\n0,1,1\n");
    PlanRequest job = PlanRequest.builder().traffic(TrafficCsv.read(traffic)).build();
    Plan plan = Planner.of(node).plan(job).planOrThrow();
    Plan stored = PlanJson.read(Source.of("plan", PlanJson.write(plan)));
    boolean hasGraph = node.graph().containsVertex(node.gpus().get(0).id());
    System.out.println(stored.ranks().size() + " ranks, " + hasGraph);
  }
}
