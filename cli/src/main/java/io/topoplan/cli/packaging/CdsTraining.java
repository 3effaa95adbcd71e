package io.topoplan.cli.packaging;

import static java.util.stream.Collectors.joining;

import com.google.common.io.MoreFiles;
import io.topoplan.cli.Topoplan;
import io.topoplan.cli.io.Terminal;
import io.topoplan.host.internal.share.Claim;
import io.topoplan.host.internal.share.ClaimFolder;
import io.topoplan.host.internal.share.ProcessId;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.TopologyJson;
import io.topoplan.model.Cluster;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Network;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Traffic;
import io.topoplan.read.TopologyReader;
import io.topoplan.read.TrafficCsv;
import io.topoplan.slurm.TopologyConf;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** Runs common commands on a made-up node, so that the launcher can archive their classes. */
final class CdsTraining {
  private static final String NODE =
      """
      \tGPU0\tGPU1\tGPU2\tGPU3\tNIC0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID
      GPU0\t X \tNV2\tNV1\tSYS\tPIX\t0-3,8-11\t0\tN/A
      GPU1\tNV2\t X \tSYS\tNV1\tPHB\t0-3,8-11\t0\tN/A
      GPU2\tNV1\tSYS\t X \tNV2\tSYS\t4-7,12-15\t1\tN/A
      GPU3\tSYS\tNV1\tNV2\t X \tSYS\t4-7,12-15\t1\tN/A
      NIC0\tPIX\tPHB\tSYS\tSYS\t X

      NIC Legend:
        NIC0: mlx5_0
      """;

  private static final List<String> COMMANDS =
      List.of(
          "plan - --ranks 3 --free-gpus 0-3",
          "plan - --format json",
          "plan - --nodes n[1-2] --ranks 4 --ranks-per-node 2",
          "plan - --format wrapper",
          "plan - --nodes n[1-4] --pattern ring",
          "show -",
          "show - --format json",
          "slurm - --nodes n1 --layout 2x4x2 --memory 64G --slurm-version 24.11",
          "audit -",
          "run --dry-run -");

  private CdsTraining() {}

  /** Does what --switches and --traffic do, since a command here has only one input. */
  private static void mapOnSwitches() throws InputException {
    Network network =
        TopologyConf.read(
            Source.of(
                "network",
                "SwitchName=a Nodes=n[0-7]\n"
                    + "SwitchName=b Nodes=n[8-15]\n"
                    + "SwitchName=top Switches=a,b\n"));
    ClusterPlanner planner =
        ClusterPlanner.of(
            Cluster.builder()
                .addAll(network.hosts(), TopologyReader.parse(NODE))
                .network(network)
                .build());
    for (Traffic traffic :
        List.of(
            Traffic.pattern("stencil:8x8"),
            Traffic.pattern("tp=4,dp=16"),
            TrafficCsv.read(Source.of("flows", "from,to,bytes\n0,63,1\n")))) {
      planner.plan(PlanRequest.builder().traffic(traffic).build());
    }
  }

  /** Claims GPUs twice in a folder of its own, the first time for a process that has ended. */
  private static void claim() throws IOException, InputException, InterruptedException {
    Path folder = Files.createTempDirectory("topoplan");
    Map<String, String> environment = Map.of("TOPOPLAN_CLAIMS", folder.toString());
    ProcessId own = ProcessId.of(ProcessHandle.current().pid()).orElseThrow();
    new ClaimFolder(environment)
        .post(
            new Claim(
                false,
                new ProcessId(0, own.pid(), own.namespace()),
                own,
                Set.of("0"),
                CpuSet.of(0)));
    Topoplan.run(Terminal.silent(NODE, environment), "run", "-", "--gpus", "2", "--", "true");
    MoreFiles.deleteRecursively(folder);
  }

  public static void main(String[] args) throws InputException, IOException, InterruptedException {
    String cpus =
        IntStream.range(0, 16)
            .mapToObj(cpu -> cpu + "," + cpu % 8 + "," + cpu % 8 / 4 + "," + cpu % 8 / 4 + "\n")
            .collect(joining("", "# CPU,Core,Socket,Node\n", ""));
    // A live machine is read through JSON too, and this must not call its driver.
    String json = TopologyJson.write(TopologyReader.parse(NODE + cpus));
    mapOnSwitches();
    for (String command : COMMANDS) {
      for (String input : List.of(NODE, NODE + cpus, json)) {
        Topoplan.run(Terminal.silent(input, Map.of()), command.split(" ", -1));
      }
    }
    Path file = Files.writeString(Files.createTempFile("topoplan", ".txt"), NODE);
    Topoplan.run(Terminal.silent("", Map.of()), "plan", file.toString());
    Files.delete(file);
    claim();
  }
}
