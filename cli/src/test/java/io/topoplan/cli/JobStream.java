package io.topoplan.cli;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.topoplan.model.CpuSet;
import io.topoplan.slurm.HostList;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * A seeded stream of jobs that name only a GPU count, on three nodes in real Slurm. A job that
 * cannot start at once is dropped, so the stream does not depend on timing.
 */
final class JobStream {
  static final List<String> MESH =
      List.of(
          "X1122000",
          "1X210200",
          "12X20010",
          "212X0001",
          "2000X112",
          "02001X21",
          "001012X2",
          "0001212X");
  static final List<String> PAIRS =
      List.of(
          "X4000000",
          "4X000000",
          "00X40000",
          "004X0000",
          "0000X400",
          "00004X00",
          "000000X4",
          "0000004X");

  private static final String HOSTS = "gpu[1-3]";
  private static final int[] SIZES = {1, 1, 1, 2, 2, 2, 2, 3, 4, 4, 8};

  enum Machine {
    MESH_NPS1("pack:1 [numa] core:64 pu:2", "00000000", MESH),
    MESH_NPS4("pack:1 group:4 [numa] core:16 pu:2", "33221100", MESH),
    MESH_TWO_SOCKETS("pack:2 [numa] core:20 pu:2", "00001111", MESH),
    BRIDGED_PAIRS("pack:2 [numa] core:16 pu:2", "00001111", PAIRS),
    DGX_A100("pack:2 group:4 [numa] core:16 pu:2", "33117755", Collections.nCopies(8, "cccccccc"));

    private final String cpus;
    private final String numaNodes;
    private final List<String> links;

    Machine(String cpus, String numaNodes, List<String> links) {
      this.cpus = cpus;
      this.numaNodes = numaNodes;
      this.links = links;
    }
  }

  /** How many of the jobs that could have a fault have it. */
  static final class Tally {
    private int count;
    private int of;

    void add(boolean faulty) {
      count += faulty ? 1 : 0;
      of++;
    }

    int count() {
      return count;
    }

    double share() {
      return count / (double) Math.max(1, of);
    }

    @Override
    public String toString() {
      return count + "/" + of;
    }
  }

  /** The faults of one-node jobs, and the unlinked GPUs of two-node jobs. */
  record Outcome(
      Tally unlinked,
      Tally far,
      Tally farPackage,
      Tally waiting,
      Tally unlinkedOnTwo,
      Tally waitingOnTwo) {
    Outcome() {
      this(new Tally(), new Tally(), new Tally(), new Tally(), new Tally(), new Tally());
    }
  }

  /** A job, which ends before the job of number {@code until} is submitted. */
  private record Request(int nodes, int gpus, int until) {}

  private final Machine machine;
  private final SlurmRig rig;
  private final List<Request> requests = new ArrayList<>();
  private final List<CpuSet> numaThreads = new ArrayList<>();
  private final List<CpuSet> packageThreads = new ArrayList<>();

  JobStream(Machine machine, String release, Path folder, int jobs) throws Exception {
    this.machine = machine;
    List<Integer> nodes = machine.numaNodes.chars().mapToObj(Character::getNumericValue).toList();
    rig =
        SlurmRig.synthetic(folder, release, machine.cpus, nodes, List.of(0, 1, 2, 3, 4, 5, 6, 7))
            .withLinks(machine.links);
    for (int node : nodes) {
      numaThreads.add(CpuSet.parse(rig.calc("-I", "pu", "numa:" + node)));
      packageThreads.add(
          CpuSet.parse(
              rig.calc("-I", "pu", "package:" + rig.calc("-I", "package", "numa:" + node))));
    }
    Random random = new Random(16);
    for (int job = 0; job < jobs; job++) {
      requests.add(
          new Request(
              random.nextInt(5) == 0 ? 2 : 1,
              SIZES[random.nextInt(SIZES.length)],
              job + 1 + random.nextInt(14)));
    }
  }

  /** Leaves what an administrator writes at the least: a count of GPUs and their files. */
  static void makePlain(SlurmRig rig) throws IOException {
    Files.writeString(rig.file("gres.conf"), "Name=gpu Type=a100 File=/dev/nvidia[0-7]\n");
    Files.writeString(
        rig.file("cluster.conf"),
        "GresTypes=gpu\n"
            + "SelectType=select/cons_tres\n"
            + "SelectTypeParameters=CR_Core_Memory\n"
            + "DefMemPerCPU=10\n");
    Files.writeString(
        rig.file("nodes.conf"),
        Files.readString(rig.file("nodes.conf"))
            .replaceFirst(" SelectTypeParameters=.*", " Default=YES"));
  }

  Outcome onOurFiles() throws Exception {
    rig.generateFor(HOSTS);
    return run();
  }

  Outcome onPlainFiles() throws Exception {
    makePlain(rig.generateFor(HOSTS, "--no-numa-as-socket"));
    return run();
  }

  /** Prints a row for each, and for the files of the program that {@code -Dtopoplan.peer} names. */
  void print(Outcome ours, Outcome plain) throws Exception {
    if (System.getProperty("topoplan.stream") == null) {
      return;
    }
    String row = "stream " + rig.version() + " " + machine + " ";
    System.out.println(row + "plain " + plain);
    if (System.getProperty("topoplan.peer") != null) {
      List<String> command = rig.command(HOSTS);
      command.add(0, System.getProperty("topoplan.peer"));
      assertThat(Shell.run(rig.folder, Map.of(), command.toArray(String[]::new)).status()).isZero();
      Files.writeString(
          rig.file("cluster.conf"), "JobSubmitPlugins=lua\n", StandardOpenOption.APPEND);
      System.out.println(row + "peer " + run());
    }
    System.out.println(row + "ours " + ours);
  }

  private Outcome run() throws Exception {
    StringBuilder script = new StringBuilder();
    for (int job = 0; job < requests.size(); job++) {
      Request request = requests.get(job);
      // Jobs that end together share a name.
      script.append(
          "end -n until%s\nstart -J until%s %s--gres=gpu:%s\n"
              .formatted(job, request.until(), request.nodes() == 2 ? "-N2 " : "", request.gpus()));
    }
    List<List<SlurmRig.Job>> given = rig.run(script.toString());
    assertThat(given).hasSameSizeAs(requests);
    Outcome outcome = new Outcome();
    Map<String, int[]> busyUntil = Maps.toMap(HostList.expand(HOSTS), host -> new int[8]);
    for (int job = 0; job < requests.size(); job++) {
      int now = job;
      Map<String, Set<Integer>> free =
          Maps.toMap(
              busyUntil.keySet(),
              host ->
                  IntStream.range(0, 8)
                      .filter(gpu -> busyUntil.get(host)[gpu] <= now)
                      .boxed()
                      .collect(toSet()));
      judge(requests.get(job), given.get(job), free, outcome);
      for (SlurmRig.Job part : given.get(job)) {
        part.hosts()
            .forEach(
                host ->
                    part.gpus().stream()
                        .forEach(gpu -> busyUntil.get(host)[gpu] = requests.get(now).until()));
      }
    }
    return outcome;
  }

  private void judge(
      Request request, List<SlurmRig.Job> parts, Map<String, Set<Integer>> free, Outcome outcome) {
    boolean oneNode = request.nodes() == 1;
    if (free.values().stream().filter(gpus -> gpus.size() >= request.gpus()).count()
        >= request.nodes()) {
      (oneNode ? outcome.waiting() : outcome.waitingOnTwo()).add(parts.isEmpty());
    }
    for (SlurmRig.Job part : parts) {
      Set<Integer> gpus = part.gpus().stream().boxed().collect(toSet());
      assertThat(gpus).hasSize(request.gpus());
      for (String host : part.hosts()) {
        assertThat(free.get(host)).containsAll(gpus);
        if (gpus.size() > 1
            && Sets.combinations(free.get(host), gpus.size()).stream().anyMatch(this::isLinked)) {
          (oneNode ? outcome.unlinked() : outcome.unlinkedOnTwo()).add(!isLinked(gpus));
        }
      }
      if (oneNode) {
        outcome
            .far()
            .add(gpus.stream().anyMatch(gpu -> !numaThreads.get(gpu).intersects(part.threads())));
        outcome
            .farPackage()
            .add(
                gpus.stream().anyMatch(gpu -> !packageThreads.get(gpu).intersects(part.threads())));
      }
    }
  }

  /** Returns whether NVLinks between these GPUs join them all. */
  private boolean isLinked(Set<Integer> gpus) {
    Set<Integer> reached = Sets.newHashSet(gpus.iterator().next());
    for (int round = 1; round < gpus.size(); round++) {
      reached.addAll(
          gpus.stream()
              .filter(
                  gpu ->
                      reached.stream()
                          .anyMatch(other -> machine.links.get(gpu).charAt(other) != '0'))
              .toList());
    }
    return reached.equals(gpus);
  }
}
