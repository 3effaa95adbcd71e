import io.topoplan.host.Host;
import io.topoplan.json.StateJson;
import io.topoplan.model.Cluster;
import io.topoplan.model.Topology;
import io.topoplan.plan.ClusterState;
import io.topoplan.plan.PlanRequest;
import io.topoplan.read.TopologyReader;
import java.nio.file.Path;

/** Uses each of topoplan's libraries, and prints the number of ranks in a restored job. */
public final class Guest {
  /** Takes a capture, a GPU query as CSV, and a file for the snapshot. */
  public static void main(String[] args) throws Exception {
    Host.local().topology();
    TopologyReader.read(Path.of(args[1]));
    Topology node = TopologyReader.read(Path.of(args[0]));
    node.graph().edgeSet();
    ClusterState state = ClusterState.of(Cluster.builder().add("a", node).add("b", node).build());
    state.allocate("job", state.plan(PlanRequest.of(6)).planOrThrow());
    StateJson.write(state, Path.of(args[2]));
    System.out.println(StateJson.read(Path.of(args[2])).ranks("job").size());
  }
}
