package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Futures;
import io.topoplan.cli.io.Terminal;
import io.topoplan.cli.share.Claimant;
import io.topoplan.host.internal.share.ClaimFolder;
import io.topoplan.host.internal.share.ProcessId;
import io.topoplan.input.InputException;
import io.topoplan.launch.internal.RunningRank;
import io.topoplan.launch.internal.shell.Surroundings;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.plan.CoreShare;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Refusal;
import io.topoplan.read.TopologyReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/**
 * Threads stand for commands that start at once on an 8-GPU node. Each has a real process, whose
 * end ends its claim.
 */
@EnabledOnOs(OS.LINUX)
class ClaimsTest {
  @TempDir Path folder;
  private final List<Process> processes = Collections.synchronizedList(new ArrayList<>());
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private Topology node;

  private record Command(Process process, Claimant claimant) {}

  @BeforeEach
  void readNode() throws InputException {
    node =
        TopologyReader.read(
            Path.of(Run.testdata("machines/dgx1-v100.txt")),
            Path.of(Run.testdata("machines/dgx1-v100.lscpu.txt")));
  }

  @AfterEach
  void stop() {
    threads.shutdownNow();
    processes.forEach(Process::destroyForcibly);
  }

  private Process sleeper() throws IOException {
    Process process = new ProcessBuilder("sleep", "600").start();
    processes.add(process);
    return process;
  }

  private Command command(int gpus) throws IOException {
    return command(gpus, Map.of(), null);
  }

  private Command command(int gpus, Map<String, String> variables, Process launcher)
      throws IOException {
    Process process = sleeper();
    Map<String, String> environment = new HashMap<>(variables);
    environment.put("TOPOPLAN_CLAIMS", folder.toString());
    RunningRank rank =
        RunningRank.of(node, Surroundings.of(environment), node.cpus().online(), Optional.empty());
    PlanRequest request = PlanRequest.builder().gpusPerRank(gpus).cores(CoreShare.FAIR).build();
    ProcessId id = ProcessId.of(process.pid()).orElseThrow();
    return new Command(
        process,
        new Claimant(
            node,
            Optional.empty(),
            rank,
            request,
            id,
            launcher == null ? id : ProcessId.of(launcher.pid()).orElseThrow(),
            Terminal.silent("", environment)));
  }

  private List<ClaimFolder.Posted> claims() {
    return new ClaimFolder(Map.of("TOPOPLAN_CLAIMS", folder.toString())).read();
  }

  private List<Placement> takeAtOnce(List<Command> commands) throws InterruptedException {
    return threads
        .invokeAll(
            Lists.transform(
                commands, each -> (Callable<Placement>) () -> each.claimant.take(false)))
        .stream()
        .map(Futures::getUnchecked)
        .toList();
  }

  private static List<GpuId> gpus(Placement placement) {
    return placement.planOrThrow().ranks().stream().flatMap(rank -> rank.gpus().stream()).toList();
  }

  @Test
  void noGpuOrCoreIsHeldTwiceAndNothingStaysClaimed() throws Exception {
    Random random = new Random(1);
    Map<Process, Plan> running = new LinkedHashMap<>();
    for (int round = 0; round < 20; round++) {
      List<Command> commands = new ArrayList<>();
      for (int each = 0; each < 16; each++) {
        commands.add(command(each == 0 && round % 2 == 0 ? 2 : 1));
      }
      List<Placement> placements = takeAtOnce(commands);
      for (int each = 0; each < 16; each++) {
        if (placements.get(each) instanceof Plan plan) {
          running.put(commands.get(each).process, plan);
        } else {
          commands.get(each).process.destroyForcibly();
        }
      }

      assertThat(running.values().stream().flatMap(plan -> gpus(plan).stream()))
          .hasSize(8)
          .doesNotHaveDuplicates();
      assertThat(
              running.values().stream()
                  .flatMapToInt(plan -> plan.ranks().get(0).cpus().orElseThrow().stream()))
          .hasSize(80)
          .doesNotHaveDuplicates();
      for (Process process : List.copyOf(running.keySet())) {
        if (round == 19 || random.nextBoolean()) {
          process.destroyForcibly().waitFor();
          running.remove(process);
        }
      }
    }
    assertThat(claims()).isEmpty();
  }

  @Test
  void theRanksOfAJobShareOneClaimAndOnePlanBesideAnotherJob() throws Exception {
    List<Command> commands = new ArrayList<>();
    for (Process launcher : List.of(sleeper(), sleeper())) {
      for (int rank = 0; rank < 4; rank++) {
        commands.add(
            command(1, Map.of("LOCAL_RANK", "" + rank, "LOCAL_WORLD_SIZE", "4"), launcher));
      }
    }

    List<Placement> plans = takeAtOnce(commands);

    assertThat(plans.subList(0, 4)).containsOnly(plans.get(0));
    assertThat(plans.subList(4, 8)).containsOnly(plans.get(4));
    assertThat(gpus(plans.get(0))).hasSize(4).doesNotContainAnyElementsOf(gpus(plans.get(4)));
  }

  @Test
  void aLateRankJoinsTheFirstOnItsGpu() throws Exception {
    Process launcher = sleeper();
    Plan first =
        command(1, Map.of("LOCAL_RANK", "0", "LOCAL_WORLD_SIZE", "2"), launcher)
            .claimant
            .take(false)
            .planOrThrow();
    node =
        node.toBuilder()
            .gpus(
                Lists.transform(
                    node.gpus(),
                    gpu -> gpu.toBuilder().inUse(gpu.id().equals(gpus(first).get(0))).build()))
            .build();

    assertThat(
            command(1, Map.of("LOCAL_RANK", "1", "LOCAL_WORLD_SIZE", "2"), launcher)
                .claimant
                .take(false)
                .planOrThrow()
                .ranks())
        .isEqualTo(first.ranks());
  }

  @Test
  void waitingGoesByArrivalAndNoNewcomerPasses() throws Exception {
    Command holder = command(7);
    holder.claimant.take(false);
    List<Command> waiting = List.of(command(8), command(8), command(8));
    List<Future<Placement>> turns = new ArrayList<>();
    for (Command each : Lists.reverse(waiting)) {
      turns.add(0, threads.submit(() -> each.claimant.take(true)));
    }
    while (claims().size() < 4) {
      Thread.sleep(10);
    }

    assertThat(((Refusal) command(1).claimant.take(false)).message())
        .contains("claimed by ", "(pid " + holder.process.pid() + ")", "who is waiting");
    holder.process.destroyForcibly();
    for (int turn = 0; turn < 3; turn++) {
      assertThat(gpus(turns.get(turn).get(1, TimeUnit.MINUTES))).hasSize(8);
      assertThat(turns.subList(turn + 1, 3)).noneMatch(Future::isDone);
      waiting.get(turn).process.destroyForcibly();
    }
  }

  @Test
  void whatCanNeverFitIsNotWaitedFor() throws Exception {
    assertThat(command(2, Map.of("CUDA_VISIBLE_DEVICES", "3"), null).claimant.take(true))
        .isInstanceOf(Refusal.class);
  }

  @Test
  @Timeout(60)
  void plantedFilesAreNeitherFollowedNorOpened(@TempDir Path elsewhere) throws Exception {
    String plant =
        """
        mkfifo topoplan-claim-a; mkdir topoplan-claim-b topoplan-claim-c topoplan-claim-d topoplan-claim-e; mkfifo topoplan-claim-b/claim
        ln -s 'holds gpus=0 cpus=9999999999 process=1.1.1 job=1.1.1' topoplan-claim-c/claim
        ln -s "$(printf '\\377\\n')" topoplan-claim-d/claim; ln -s claim topoplan-claim-e/claim
        ln -s 'holds gpus=0 cpus=0 process=1.1.1 job=1.1.1' "$0/claim"; ln -s "$0" topoplan-claim-f
        """;
    assertThat(Shell.run(folder, Map.of(), "sh", "-ec", plant, elsewhere.toString()).status())
        .isZero();

    assertThat(gpus(command(8).claimant.take(false))).hasSize(8);
    assertThat(elsewhere.toFile().list()).containsExactly("claim");
  }
}
