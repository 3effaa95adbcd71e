package io.topoplan.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.Gpu;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class SlurmConfiguratorTest {
  private static final List<String> GPU01 = List.of("gpu01");
  private static final String DGX1 = Fixtures.text(Fixtures.matrixFile("dgx1-v100"));

  private static final String SLURMD =
      "NodeName=a CPUs=80 Boards=1 SocketsPerBoard=2 CoresPerSocket=20 ThreadsPerCore=2";

  private static SlurmOptions.Builder options() {
    return SlurmOptions.builder().memoryBytes(512L << 30);
  }

  private static SlurmConfig generate(Topology node, SlurmOptions.Builder options)
      throws InputException {
    return SlurmConfigurator.of(options.build()).add(GPU01, node).generate();
  }

  private static List<String> values(SlurmConfig config, String file, String key)
      throws InputException {
    return ConfigFile.read(Source.of(file, config.files().get(file))).lines().stream()
        .flatMap(line -> line.get(key).stream())
        .toList();
  }

  private static Topology changeGpus(
      Topology node, BiFunction<Gpu.Builder, Integer, Gpu.Builder> change) {
    return node.toBuilder()
        .gpus(
            node.gpus().stream()
                .map(gpu -> change.apply(gpu.toBuilder(), gpu.id().index()).build())
                .toList())
        .build();
  }

  private static Topology withMinors(String machine) {
    return changeGpus(Fixtures.machine(machine), (gpu, index) -> gpu.minor(new DeviceMinor(index)));
  }

  @Test
  void filesGoByMinorAndCoresByWholeSockets() throws InputException {
    Topology node =
        changeGpus(
            Fixtures.machine("dgx-a100"),
            (gpu, index) ->
                gpu.minor(new DeviceMinor((index + 4) % 8)).model("NVIDIA A100-SXM4-80GB"));

    SlurmConfig config = generate(node, options().reservedCores(1).reservedMemoryBytes(8L << 30));

    assertThat(config.files().get("gres.conf"))
        .contains(
            "NodeName=gpu01 Name=gpu Type=a100 File=/dev/nvidia4 Cores=0-63 Flags=nvidia_gpu_env"
                + " AutoDetect=off\n");
    assertThat(values(config, "gres.conf", "Cores"))
        .containsExactly("0-63", "0-63", "0-63", "0-63", "64-127", "64-127", "64-127", "64-127");
    assertThat(config.files().get("nodes.conf"))
        .contains(
            "NodeName=gpu01 CPUs=256 Sockets=2 CoresPerSocket=64 ThreadsPerCore=2 RealMemory=498073"
                + " CpuSpecList=0-1,128-129 MemSpecLimit=8192 Gres=gpu:a100:8"
                + " Feature=a100,nvlink\n")
        .contains("DefCpuPerGPU=30 DefMemPerGPU=61235 DefMemPerCPU=1913\n");
    assertThat(config.warnings()).singleElement().asString().contains("--reserve-cores 1");
  }

  @Test
  void numaNodesAsSocketsStateTheirCost() throws InputException {
    SlurmConfig config =
        generate(withMinors("dgx-a100"), options().numaAsSocket(SlurmOptions.When.ALWAYS));

    assertThat(values(config, "gres.conf", "Cores"))
        .containsSubsequence("48-63", "16-31", "112-127", "80-95");
    assertThat(values(config, "cluster.conf", "SlurmdParameters"))
        .containsExactly("numa_node_as_socket");
    assertThat(config.warnings())
        .singleElement()
        .asString()
        .contains("64 of the 128 cores are on NUMA nodes with no GPU");
  }

  @Test
  void aMatrixAloneGivesNoCoresAndSaysWhatToRun() throws InputException {
    SlurmConfig config = generate(Fixtures.parse(DGX1), SlurmOptions.builder());

    assertThat(values(config, "gres.conf", "File")).hasSize(8);
    assertThat(values(config, "gres.conf", "Cores")).isEmpty();
    assertThat(values(config, "nodes.conf", "NodeName")).isEmpty();
    assertThat(String.join("\n", config.warnings()))
        .contains("`lscpu -p`", "--layout 2x20x2", "--memory");
  }

  @Test
  void withoutMinorsCoresAreWrittenOnlyIfTheyCannotBeWrong() throws InputException {
    SlurmConfig twoSockets = generate(Fixtures.machine("dgx1-v100"), options());

    assertThat(values(twoSockets, "gres.conf", "Cores")).isEmpty();
    assertThat(twoSockets.warnings())
        .singleElement()
        .asString()
        .contains("`nvidia-smi -q -x`", "--assume-minors");
    assertThat(values(generate(Fixtures.machine("v100-one-epyc"), options()), "gres.conf", "Cores"))
        .hasSize(8)
        .containsOnly("0-63");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "0-19,40-59|20-39,60-79|2x20x2|0-19 20-39",
        "1,3,5,7,9,11|0,2,4,6,8,10|2x32x2|32-63 0-31",
        "0-39|40-79|2x20x2|0-19 20-39",
        "48-63,176-191|80-95,208-223|2x64x2|0-63 64-127",
        "0-23|24-47|2x24x2|''",
        "0-79|0-79|2x20x2|''"
      })
  void aLayoutIsEnoughWhenTheSocketFollows(String first, String second, String layout, String cores)
      throws InputException {
    Topology node =
        Fixtures.parse(
            "GPU0 GPU1 CPU Affinity\nGPU0 X SYS " + first + "\nGPU1 SYS X " + second + "\n");

    SlurmConfig config =
        generate(node, options().layout(SocketLayout.parse(layout)).assumeMinors(true));

    assertThat(String.join(" ", values(config, "gres.conf", "Cores"))).isEqualTo(cores);
  }

  @Test
  void slurmdGivesTheNameLayoutAndMemory() throws InputException {
    Topology node =
        Fixtures.parse(
            DGX1,
            "NodeName=dgx7.example.org CPUs=80 Boards=1 SocketsPerBoard=2 CoresPerSocket=20"
                + " ThreadsPerCore=2 RealMemory=500000\n"
                + "UpTime=1-02:03:04\n");

    SlurmConfig config =
        SlurmConfigurator.of(SlurmOptions.builder().assumeMinors(true).build())
            .add(node)
            .generate();

    assertThat(config.files().get("nodes.conf"))
        .contains(
            "\n"
                + "NodeName=dgx7 CPUs=80 Sockets=2 CoresPerSocket=20 ThreadsPerCore=2"
                + " RealMemory=490000 Gres=gpu:8 Feature=nvlink\n");
    assertThat(values(config, "gres.conf", "Cores")).containsOnly("0-19", "20-39");
    assertThat(node.gpus()).noneMatch(Gpu::cpusComplete);
  }

  @ParameterizedTest
  @CsvSource({
    "dgx1-v100,22.05,AUTO,8",
    "dgx1-v100,24.05,AUTO,8",
    "dgx1-v100,,AUTO,8",
    "dgx1-v100,26.05,ALWAYS,8",
    "dgx1-v100,22.05,NEVER,0",
    "dgx2,22.05,AUTO,0"
  })
  void linksAreWrittenWhereTheyHelp(
      String machine, String version, SlurmOptions.When links, int lines) throws InputException {
    SlurmConfig config =
        generate(
            withMinors(machine),
            options().version(version == null ? null : SlurmVersion.parse(version)).links(links));

    assertThat(values(config, "gres.conf", "Links"))
        .hasSize(lines)
        .allMatch(row -> row.matches("([012],)*-1(,[012])*"));
  }

  @ParameterizedTest
  @CsvSource({
    "NVIDIA H100 80GB HBM3,h100",
    "Tesla T4,t4",
    "NVIDIA L40S,l40s",
    "NVIDIA GeForce RTX 4090,rtx_4090",
    "AMD Instinct MI300X,mi300x",
    "'x\nFile=/dev/sda',x_file_dev_sda"
  })
  void typesComeFromModels(String model, String type) throws InputException {
    assertThat(
            values(
                generate(
                    changeGpus(withMinors("dgx2"), (gpu, index) -> gpu.model(model)), options()),
                "gres.conf",
                "Type"))
        .containsOnly(type);
  }

  @Test
  void amdGpusAreTheirRenderNodes() throws InputException {
    Topology node =
        changeGpus(
            Fixtures.machine("rtx2080ti-bridged"),
            (gpu, index) -> gpu.vendor(Vendor.AMD).minor(new DeviceMinor(136 - 8 * index)));

    assertThat(generate(node, options()).files().get("gres.conf"))
        .containsSubsequence("File=/dev/dri/renderD136 Cores=0-7 Flags=amd_gpu_env", "renderD128");
  }

  @Test
  void moreMemoryThanWasReadIsWarnedOf() throws InputException {
    assertThat(
            generate(Fixtures.parse(DGX1, SLURMD + " RealMemory=250000\n"), options()).warnings())
        .anyMatch(warning -> warning.contains("more than the 244 GiB"));
  }

  @Test
  void muchLessMemoryThanWasReadIsWarnedOf() throws InputException {
    assertThat(
            generate(Fixtures.parse(DGX1, SLURMD + " RealMemory=2048000\n"), options()).warnings())
        .anyMatch(warning -> warning.contains("much less than the 2000 GiB"));
    assertThat(
            generate(Fixtures.parse(DGX1, SLURMD + " RealMemory=515000\n"), options()).warnings())
        .noneMatch(warning -> warning.contains("memory given"));
  }

  @Test
  void migWithUnknownInstancesGivesNoLinesAndSaysWhatToRun() throws InputException {
    SlurmConfig config =
        generate(
            changeGpus(withMinors("dgx-a100"), (gpu, index) -> gpu.migEnabled(index == 3)),
            options());

    assertThat(config.files().get("gres.conf"))
        .contains("`nvidia-smi -L`")
        .doesNotContain("NodeName=");
    assertThat(config.files().get("nodes.conf")).contains("# NodeName=gpu01 CPUs=256 Sockets=2");
  }

  @Test
  void likeNodesCollapseAndOddOnesStandOut() throws InputException {
    Topology usual = withMinors("dgx1-v100");
    SlurmConfigurator fleet = SlurmConfigurator.of(SlurmOptions.builder().build());
    for (int i = 10; i <= 19; i++) {
      Topology node =
          i == 13
              ? changeGpus(usual, (gpu, index) -> gpu.minor(new DeviceMinor(7 - index)))
              : usual;
      fleet.add(
          List.of("gpu" + i),
          node.toBuilder().memoryBytes(i == 17 ? 480L << 30 : (512L << 30) + (i << 20)).build());
    }

    SlurmConfig config = fleet.generate();

    assertThat(values(config, "nodes.conf", "NodeName"))
        .containsExactly("gpu[10-12,14-16,18-19]", "gpu13", "gpu17");
    assertThat(values(config, "nodes.conf", "Nodes")).containsExactly("gpu[10-19]");
    assertThat(config.warnings())
        .satisfiesExactly(
            odd -> assertThat(odd).startsWith("gpu13: differs").contains("device files"),
            odd -> assertThat(odd).startsWith("gpu17: differs").contains("RealMemory"));
  }

  static Stream<Arguments> refusals() throws InputException {
    String lscpu = Fixtures.text(Fixtures.lscpuFile("dgx1-v100"));
    return Stream.of(
        Arguments.of(
            Fixtures.parse(DGX1, lscpu.replace("\n45,5,0,0", "\n45,,,")), "CPUs 45 are offline"),
        Arguments.of(
            Fixtures.parse(DGX1, lscpu.replace("\n79,39,1,1", "\n79,,,")),
            "differ in their number of threads"),
        Arguments.of(Fixtures.parse(DGX1, "index, pci.bus_id\n0, 0000:06:00.0\n"), "partial view"),
        Arguments.of(
            changeGpus(Fixtures.matrix("dgx2"), (gpu, index) -> gpu.usable(index != 2)),
            "GPU2 is not usable"),
        Arguments.of(Fixtures.parse("index, pci.bus_id\n4, 0000:06:00.0\n"), "there is a GPU4"),
        Arguments.of(Fixtures.parse(DGX1, SLURMD + " Gres=gpu:v100:16\n"), "counts 16 GPUs"),
        Arguments.of(Fixtures.parse(lscpu), "show no GPU"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("refusals")
  void refusesWithTheCause(Topology node, String cause) {
    assertThatThrownBy(() -> generate(node, options()))
        .isInstanceOf(InputException.class)
        .hasMessageContaining(cause);
  }

  @Test
  void refusesUnsafeNamesAndChoicesThatTheReleaseLacks() {
    Topology node = Fixtures.machine("dgx2");

    assertThatThrownBy(
            () ->
                SlurmConfigurator.of(options().build())
                    .add(node.toBuilder().hostName("a\nGres=x").build()))
        .hasMessageContaining("cannot be a name");
    assertThatThrownBy(() -> options().gpuType("a100 Count=9").build())
        .hasMessageContaining("cannot be a name");
    assertThatThrownBy(() -> generate(node, options().autoDetect(SlurmOptions.AutoDetect.RSMI)))
        .hasMessageContaining("only AMD");
    assertThatThrownBy(() -> options().enforceBinding(true).build())
        .hasMessageContaining("23.11.2");
    assertThatThrownBy(() -> generate(node, options().layout(SocketLayout.parse("2x48x1"))))
        .hasMessageContaining("the layout is 2x24x2");
  }

  @Test
  void numberingConvertsBothWays() {
    SlurmNumbering numbering = SlurmNumbering.of(Fixtures.machine("dgx1-v100"));

    assertThat(numbering.threads(CpuSet.parse("1,41,60"))).hasToString("2-3,41");
    assertThat(numbering.cores(CpuSet.parse("20-39,60-79")))
        .isEqualTo(numbering.layout().coresOf(1));
    assertThat(numbering.cpus(new SlurmThreads(CpuSet.parse("2-3,41")))).hasToString("1,41,60");
    assertThat(numbering.cpus(new SlurmCores(CpuSet.of(21)))).hasToString("21,61");
  }

  @Test
  void withAutoDetectTheTypeMustBePartOfTheName() throws InputException {
    Topology node =
        changeGpus(Fixtures.machine("dgx1-v100"), (gpu, index) -> gpu.model("Tesla V100-SXM2"));
    SlurmOptions.Builder detected = options().autoDetect(SlurmOptions.AutoDetect.NVML);
    assertThat(generate(node, detected.gpuType("V100")).warnings()).isEmpty();
    assertThatThrownBy(() -> generate(node, detected.gpuType("volta")))
        .hasMessageContaining("tesla_v100-sxm2");
    assertThat(generate(Fixtures.machine("dgx1-v100"), detected).warnings())
        .singleElement()
        .asString()
        .contains("which was not read");
  }

  @Test
  void efficiencyCoresAreKeptSoThatTheNodeHasAllThatItsLineSays() throws InputException {
    Topology node = withMinors("dgx1-v100");
    Topology hybrid =
        node.toBuilder()
            .cpus(node.cpus().toBuilder().efficiency(CpuSet.parse("8-19")).build())
            .build();
    assertThat(values(generate(node, options()), "cluster.conf", "SlurmdParameters")).isEmpty();
    assertThat(
            values(
                generate(hybrid, options().numaAsSocket(SlurmOptions.When.ALWAYS)),
                "cluster.conf",
                "SlurmdParameters"))
        .containsExactly("numa_node_as_socket,allow_ecores");
  }

  @Test
  void reservedCoresAreThoseThatAPlanLeavesAlone() throws InputException {
    Topology node = withMinors("dgx1-v100");
    String list =
        values(generate(node, options().reservedCores(2)), "nodes.conf", "CpuSpecList").get(0);
    Plan plan =
        Planner.of(node)
            .plan(PlanRequest.builder().ranks(2).gpusPerRank(4).reservedCores(2).build())
            .planOrThrow();
    CpuSet planned =
        CpuSet.unionOf(Lists.transform(plan.ranks(), rank -> rank.cpus().orElseThrow()));
    assertThat(SlurmNumbering.of(node).cpus(new SlurmThreads(CpuSet.parse(list))))
        .isEqualTo(node.cpus().online().minus(planned));
  }
}
