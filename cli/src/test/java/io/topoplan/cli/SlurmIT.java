package io.topoplan.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.Topology;
import io.topoplan.read.TopologyReader;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.SlurmNumbering;
import io.topoplan.slurm.SlurmThreads;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Real Slurm judges the generated files, in each release that {@code -Dtopoplan.slurm} lists. */
@Tag("slurm")
@ParameterizedClass
@MethodSource("io.topoplan.cli.SlurmRig#releases")
class SlurmIT {
  private static final String BLOCK = "pack:2 [numa] core:16 pu:2(indexes=core:pu)";
  private static final String INTERLEAVED = "pack:2 [numa] core:16 pu:2(indexes=pack:core:pu)";
  private static final String NPS4 = "pack:2 group:4 [numa] l3:2 core:4 pu:2(indexes=core:pu)";

  @Parameter String release;
  @TempDir Path folder;

  private static List<Integer> digits(String text) {
    return text.chars().mapToObj(Character::getNumericValue).toList();
  }

  private SlurmRig machine(String description, String nodes, String minors) throws Exception {
    return SlurmRig.synthetic(folder, release, description, digits(nodes), digits(minors));
  }

  private SlurmRig eightGpus() throws Exception {
    return machine(INTERLEAVED, "00001111", "01234567");
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      value = {
        "block|" + BLOCK + "|00001111|01234567",
        "interleaved|" + INTERLEAVED + "|00001111|01234567",
        "adjacent|pack:2 [numa] core:16 pu:2|00001111|01234567",
        "NPS4|" + NPS4 + "|33117755|01234567",
        "SNC|pack:2 l3:1 group:2 [numa] core:8 pu:2(indexes=pack:group:core:pu)|00112233|01234567",
        "one socket|pack:1 [numa] core:32 pu:2(indexes=core:pu)|00000000|01234567",
        "four sockets|pack:4 [numa] core:8 pu:2(indexes=pack:core:pu)|00112233|01234567",
        "uneven|" + BLOCK + "|11111000|01234567",
        "permuted minors|" + BLOCK + "|00001111|54761032"
      })
  void oneGpuJobsFillTheNodeEachBesideItsGpu(
      String name, String description, String nodes, String minors) throws Exception {
    SlurmRig rig = machine(description, nodes, minors).generate();

    assertThat(rig.nearJobsOnAFullNode()).isEqualTo(8);
    assertThat(ConfigFile.read(rig.file("gres.conf")).lines())
        .map(line -> line.get("File").orElseThrow())
        .isEqualTo(digits(minors).stream().map(minor -> "/dev/nvidia" + minor).toList());
  }

  @Tag("corpus")
  @ParameterizedTest
  @ValueSource(
      strings = {
        "epyc-8mi50-v1-from-hwloc2",
        "epyc-nps4-8mi250x-xgmi-v2",
        "epyc-turin-nps4-4h200-v2",
        "epyc-turin-nps4-4h200-no-nvml-v2",
        "threadripper-nvidia-amd-v1",
        "xeon-8t4-aws-metal-v2",
        "xeon-spr-snc4-4h100-v2"
      })
  void soTheyDoOnRealMachines(String name) throws Exception {
    SlurmRig rig =
        SlurmRig.real(
                folder,
                release,
                Path.of(System.getProperty("topoplan.corpus"), "hwloc", name + ".xml"))
            .generate("--assume-minors");

    assertThat(rig.nearJobsOnAFullNode()).isEqualTo(rig.gpus());
  }

  @Test
  void swappedSocketsFailTheSameTest() throws Exception {
    SlurmRig rig = eightGpus().generate();
    Path gres = rig.file("gres.conf");
    Files.writeString(
        gres,
        Files.readString(gres)
            .replace("=0-15", "=LOW")
            .replace("=16-31", "=0-15")
            .replace("=LOW", "=16-31"));

    assertThat(rig.nearJobsOnAFullNode()).isZero();
  }

  @Test
  void reservedCoresAndShardsStillLeaveEveryGpuItsShare() throws Exception {
    assertThat(
            eightGpus()
                .generate("--reserve-cores", "1", "--reserve-memory", "1G", "--shards", "4")
                .nearJobsOnAFullNode())
        .isEqualTo(8);
  }

  @Test
  void withNumaNodesAsSocketsEachJobIsOnItsGpusNode() throws Exception {
    SlurmRig rig = machine(NPS4, "33117755", "01234567").generate("--numa-as-socket");

    List<SlurmRig.Job> jobs = rig.submit(Collections.nCopies(8, "--gres=gpu:1"));

    assertThat(jobs).hasSize(8);
    for (SlurmRig.Job job : jobs) {
      assertThat(rig.calc("-I", "numa", "pu:" + job.threads()))
          .isEqualTo("33117755".substring(job.gpus().first(), job.gpus().first() + 1));
    }
  }

  @Test
  void everyRequestThatPlainSlurmStartsStartsWithAsManyGpus() throws Exception {
    List<String> gpus =
        List.of(
            "--gres=gpu:1",
            "--gres=gpu:3",
            "--gres=gpu:8",
            "--gpus=2",
            "--gpus=12",
            "-N2 --gres=gpu:2",
            "-n2 --gpus-per-task=1");
    List<String> others =
        List.of(
            "",
            "--hint=nomultithread",
            "-n2 --hint=nomultithread",
            "--ntasks-per-node=2 --hint=nomultithread",
            "-n20",
            "-n100",
            "-c40",
            "--mincpus=40",
            "--mem-per-cpu=1G",
            "--ntasks-per-core=1",
            "--ntasks-per-socket=1",
            "-n2 --ntasks-per-socket=1",
            "-n4 --ntasks-per-socket=2",
            "--ntasks-per-gpu=2",
            "--exclusive",
            "--gres-flags=enforce-binding");
    List<List<String>> requests = Lists.cartesianProduct(gpus, others);
    String script =
        requests.stream()
            .map(request -> "start " + String.join(" ", request) + "; end -u root")
            .collect(joining("\n"));
    SlurmRig rig = eightGpus().withLinks(JobStream.PAIRS).generateFor("gpu[1-3]");

    List<Integer> ours = rig.run(script).stream().map(SlurmIT::gpuCount).toList();
    JobStream.makePlain(rig);
    List<Integer> plain = rig.run(script).stream().map(SlurmIT::gpuCount).toList();

    assertThat(plain).filteredOn(count -> count > 0).hasSizeGreaterThan(60);
    assertThat(IntStream.range(0, requests.size()))
        .filteredOn(each -> plain.get(each) > 0 && !ours.get(each).equals(plain.get(each)))
        .map(each -> requests.get(each) + " got " + ours.get(each))
        .isEmpty();
  }

  private static int gpuCount(List<SlurmRig.Job> parts) {
    return parts.stream().mapToInt(part -> part.hosts().size() * part.gpus().size()).sum();
  }

  @ParameterizedTest
  @CsvSource({
    "--gres=gpu:1 -c4,4",
    "--gres=gpu:1 --hint=nomultithread,8",
    "--gres=gpu:3 --hint=nomultithread,24"
  })
  void aJobGetsTheCpusThatItAsksForOrItsShare(String request, int threads) throws Exception {
    assertThat(eightGpus().generate().submit(List.of(request)))
        .map(job -> job.threads().size())
        .containsExactly(threads);
  }

  @Test
  void noGpuIsStranded() throws Exception {
    assertThat(
            eightGpus()
                .withLinks(JobStream.MESH)
                .generate()
                .submit(List.of("--gres=gpu:3", "--gres=gpu:3", "--gres=gpu:1", "--gres=gpu:1")))
        .hasSize(4);
  }

  @Test
  void theSitesDefaultPartitionAndItsShareOfMemoryStayAsTheyWere() throws Exception {
    SlurmRig rig = eightGpus().generate();
    Files.writeString(
        rig.file("nodes.conf"),
        "PartitionName=site Nodes=ALL Default=YES\n" + Files.readString(rig.file("nodes.conf")));
    String script =
        "for i in 1 2; do salloc --no-shell -I -c2; done; salloc --no-shell -I -p gpu --gres=gpu:1;"
            + " squeue -h -o 'in %P'";

    assertThat(rig.inSlurm(script).lines().filter(line -> line.startsWith("in ")))
        .containsExactlyInAnyOrder("in site", "in site", "in gpu");
  }

  @Test
  void pairsAreLinkedOnlyThanksToTheSubmitScript() throws Exception {
    SlurmRig rig =
        machine(BLOCK, "0000", "0123")
            .withLinks(List.of("X400", "4X00", "00X4", "004X"))
            .generate();
    List<String> requests = List.of("-p gpu --gres=gpu:1", "-p gpu --gres=gpu:2");

    assertThat(rig.submit(requests).get(1).gpus()).hasToString("2-3");
    Files.writeString(
        rig.file("job_submit.lua"),
        Files.readString(rig.file("job_submit.lua")).replace("links = true", "links = false"));
    assertThat(rig.submit(requests).get(1).gpus().toString()).isNotEqualTo("2-3");
  }

  @Test
  void tasksStillGetTheirOwnGpusOnceTheRequestIsRewritten() throws Exception {
    String output =
        eightGpus()
            .withLinks(JobStream.PAIRS)
            .generate()
            .inSlurm(
                "srun -l -n2 --gpus-per-task=1 printenv CUDA_VISIBLE_DEVICES; srun -l --gres=gpu:2"
                    + " printenv CUDA_VISIBLE_DEVICES");

    assertThat(output.lines()).contains("0: 0", "1: 1", "0: 0,1");
  }

  @Tag("corpus")
  @ParameterizedTest
  @ValueSource(strings = {"one-epyc-nps1", "one-epyc-nps4"})
  void oneEpycGivesLinkedPairsOnNearCores(String name) throws Exception {
    Path sources =
        Path.of(System.getProperty("topoplan.corpus")).resolveSibling("cases/slurm/" + name);
    SlurmRig rig =
        new SlurmRig(folder, release, sources.resolve("node.xml"))
            .generate(sources + "/topo.txt", sources + "/info.txt");
    Topology node = TopologyReader.read(sources.resolve("topo.txt"));

    List<SlurmRig.Job> jobs =
        rig.submit(Stream.of(1, 2, 2, 2, 1).map(count -> "--gres=gpu:" + count).toList());

    assertThat(jobs).hasSize(5);
    for (SlurmRig.Job job : jobs) {
      List<Gpu> gpus = job.gpus().stream().mapToObj(node.gpus()::get).toList();
      CpuSet cpus =
          CpuSet.parse(
              rig.calc(
                  Stream.concat(
                          Stream.of("--po", "-I", "pu"),
                          job.threads().ranges().stream().map(range -> "pu:" + range))
                      .toArray(String[]::new)));
      assertThat(gpus).allMatch(gpu -> gpu.cpus().orElseThrow().intersects(cpus));
      assertThat(gpus.size() == 1 || node.path(gpus.get(0).id(), gpus.get(1).id()).links() > 0)
          .as("%s", job)
          .isTrue();
    }
  }

  /** With {@code -Dtopoplan.stream=JOBS}, it prints the table of docs/slurm.md. */
  @ParameterizedTest
  @EnumSource
  void aStreamOfOneNodeJobsGetsLinkedGpusAndNearCores(JobStream.Machine machine) throws Exception {
    JobStream stream =
        new JobStream(machine, release, folder, Integer.getInteger("topoplan.stream", 60));

    JobStream.Outcome ours = stream.onOurFiles();
    JobStream.Outcome plain = stream.onPlainFiles();
    stream.print(ours, plain);

    boolean isLong = System.getProperty("topoplan.stream") != null;
    assertThat(ours.waiting().share()).isLessThanOrEqualTo(0.02);
    if (machine == JobStream.Machine.MESH_NPS4) {
      assertThat(ours.far().count()).isZero();
      assertThat(plain.far().count()).isPositive();
    } else {
      assertThat(ours.unlinked().share()).isLessThanOrEqualTo(isLong ? 0.03 : 0);
      assertThat(plain.unlinked().count() > 0).isEqualTo(machine != JobStream.Machine.DGX_A100);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        INTERLEAVED,
        NPS4,
        "pack:2 l3:1 group:2 [numa] core:8 pu:2(indexes=pack:group:core:pu)"
      })
  void ourNumberingIsHwlocs(String description) throws Exception {
    SlurmRig rig = machine(description, "0", "0");
    SlurmNumbering numbering = SlurmNumbering.of(TopologyReader.read(rig.xml));

    assertThat(
            IntStream.range(0, numbering.layout().cpus())
                .mapToObj(thread -> numbering.cpus(new SlurmThreads(CpuSet.of(thread))).toString())
                .collect(joining(",")))
        .isEqualTo(rig.calc("--po", "-I", "pu", "all"));
  }
}
