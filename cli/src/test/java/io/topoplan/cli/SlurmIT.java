package io.topoplan.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.model.CpuSet;
import io.topoplan.read.TopologyReader;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.SlurmNumbering;
import io.topoplan.slurm.SlurmThreads;
import io.topoplan.slurm.SlurmVersion;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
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

  @ParameterizedTest
  @CsvSource({
    "--gpus=8,8,64",
    "--gres=gpu:8,8,64",
    "--gres=gpu:1 -c4,1,4",
    "--gres=gpu:1 -c40,1,40"
  })
  void otherRequestsStillGetWhatTheyAskFor(String request, int gpus, int threads) throws Exception {
    assertThat(eightGpus().generate().submit(List.of(request)))
        .map(job -> List.of(job.gpus().size(), job.threads().size()))
        .containsExactly(List.of(gpus, threads));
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
  void aJobWaitsForNearCoresOnlyThanksToTheSubmitScript() throws Exception {
    SlurmRig rig = machine(BLOCK, "00", "01").generate();
    List<String> crowdThenGpu =
        List.of(
            "-p gpu --gres=gpu:1 --gres-flags=enforce-binding -n1 -c32 --mem=1G",
            "-p gpu --gres=gpu:1");

    assertThat(rig.submit(crowdThenGpu)).hasSize(1);
    Files.writeString(
        rig.file("job_submit.lua"),
        Files.readString(rig.file("job_submit.lua"))
            .replace("\n  topoplan_bind(job, partitions)", ""));
    assertThat(rig.isNear(rig.submit(crowdThenGpu).get(1))).isFalse();
  }

  @Test
  void theDefaultForLinksGivesALinkedPairAndForcingThemDoesNotFrom2405() throws Exception {
    SlurmRig rig = machine(BLOCK, "0000", "0123");
    rig.addSource(
        "topo.txt",
        "GPU0 GPU1 GPU2 GPU3\n"
            + "GPU0 X NV4 NODE NODE\n"
            + "GPU1 NV4 X NODE NODE\n"
            + "GPU2 NODE NODE X NV4\n"
            + "GPU3 NODE NODE NV4 X\n");
    List<String> pair = List.of("--gres=gpu:2");

    assertThat(rig.generate().submit(pair).get(0).gpus()).hasToString("0-1");
    assertThat(rig.generate("--links", "always").submit(pair).get(0).gpus())
        .hasToString(SlurmVersion.parse(release).isAtLeast(24, 5) ? "0,2" : "0-1");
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
