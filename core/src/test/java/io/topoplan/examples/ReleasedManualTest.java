package io.topoplan.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.topoplan.Fixtures;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The programs that the manual of release 0.1.0 shows must compile and run, unchanged. */
class ReleasedManualTest {
  private static final Path PROGRAMS = Fixtures.TESTDATA.resolve("frozen/manual-0.1.0");

  /** Drives the two classes that have no main method, and makes the calls that the prose names. */
  private static final String DRIVER =
      """
      package io.topoplan.examples;

      import io.topoplan.input.Source;
      import io.topoplan.json.*;
      import io.topoplan.launch.*;
      import io.topoplan.model.*;
      import io.topoplan.plan.*;
      import io.topoplan.read.*;
      import io.topoplan.slurm.*;
      import java.nio.file.Path;
      import java.util.*;
      import org.apache.hadoop.yarn.server.nodemanager.api.deviceplugin.Device;

      public class Driver {
        public static void main(String[] args) throws Exception {
          Topology node = TopologyReader.read(
              Path.of("testdata/machines/dgx1-v100.txt"), Path.of("testdata/machines/dgx1-v100.lscpu.txt"));
          Network network = TopologyConf.read(Source.of("topology.conf", "SwitchName=s Nodes=n[1-2]"));
          SmallScheduler scheduler = new SmallScheduler(
              Cluster.builder().addAll(HostList.expand("n[1-2]"), node).network(network).build());
          scheduler.submit("a", 12);
          scheduler.submit("b", 8);
          System.out.println(scheduler.running().keySet());
          scheduler.finish("a");
          System.out.println(scheduler.running().keySet());

          Topology h200 = TopologyReader.read(Path.of("testdata/frozen/capture-1.tar.gz"));
          YarnPlugin plugin = new YarnPlugin(h200);
          Set<Device> chosen = plugin.allocateDevices(plugin.getDevices(), 1, Map.of());
          System.out.println(chosen.size());

          Plan plan = PlanJson.read(Source.read(Path.of("testdata/frozen/plan-1.json")));
          System.out.println(plan.equals(PlanJson.read(Source.of("plan", PlanJson.write(plan)))));
          System.out.println(node.equals(TopologyJson.read(Source.of("node", TopologyJson.write(node)))));
          Plan two = Planner.of(node, PathWeights.standard()).plan(PlanRequest.of(2)).planOrThrow();
          System.out.println(Launch.of(node, two, LaunchOptions.builder().build()).write(Launcher.HOSTFILE).strip());
          SlurmConfig config =
              SlurmConfigurator.of(SlurmOptions.builder().build()).add(List.of("n1"), node).generate();
          System.out.println(ConfigFile.read(Source.of("gres", config.files().get("gres.conf"))).lines().size());
          System.out.println(SlurmNumbering.of(node).layout());
        }
      }
      """;

  @TempDir static Path classes;

  @BeforeAll
  static void compile() throws IOException {
    List<String> arguments =
        Lists.newArrayList("-proc:none", "-d", classes.toString(), "-cp", classPath());
    arguments.add(Files.writeString(classes.resolve("Driver.java"), DRIVER).toString());
    for (String name : List.of("Example", "SmallScheduler", "YarnPlugin")) {
      arguments.add(PROGRAMS.resolve(name + ".java").toString());
    }
    ByteArrayOutputStream messages = new ByteArrayOutputStream();
    int status =
        ToolProvider.getSystemJavaCompiler()
            .run(null, messages, messages, arguments.toArray(String[]::new));
    assertThat(status).as(messages.toString(UTF_8)).isZero();
  }

  /** The frozen classes come first, since today's examples have the same names. */
  private static String classPath() {
    return classes + File.pathSeparator + System.getProperty("java.class.path");
  }

  private static String run(String main) throws Exception {
    Process java =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                classPath(),
                main)
            .directory(Fixtures.ROOT.toFile())
            .redirectErrorStream(true)
            .start();
    return new String(java.getInputStream().readAllBytes(), UTF_8);
  }

  @Test
  void theReadmesExamplePrintsWhatItShowed() throws Exception {
    assertThat(run("Example")).isEqualTo(Fixtures.text(PROGRAMS.resolve("Example.out")));
  }

  @Test
  void theSchedulerThePluginAndTheNamedCallsStillWork() throws Exception {
    assertThat(run("io.topoplan.examples.Driver").lines())
        .containsExactly("[a]", "[b]", "1", "true", "true", "localhost slots=2", "8", "2x20x2");
  }
}
