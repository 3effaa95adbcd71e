package io.topoplan.read;

import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.Fixtures;
import io.topoplan.PretendSysfs;
import io.topoplan.input.InputException;
import io.topoplan.json.TopologyJson;
import io.topoplan.model.CpuKind;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.Topology;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each source that tells the GPUs' generation or the CPUs' kind. */
class GenerationTest {
  @ParameterizedTest
  @CsvSource({
    "Tesla P100-SXM2-16GB, PASCAL",
    "Tesla V100S-PCIE-32GB, VOLTA",
    "NVIDIA A100-SXM4-80GB, AMPERE",
    "NVIDIA A10, AMPERE_GA10X",
    "NVIDIA RTX A6000, AMPERE_GA10X",
    "Quadro RTX 6000, TURING",
    "NVIDIA RTX 6000 Ada Generation, ADA",
    "NVIDIA H20, HOPPER",
    "NVIDIA GB200, BLACKWELL",
    "NVIDIA Graphics Device,"
  })
  void aProductsNameTellsItsGeneration(String model, GpuGeneration generation)
      throws InputException {
    assertThat(Fixtures.parse("GPU 0: " + model + " (UUID: GPU-x)\n").gpus().get(0).generation())
        .isEqualTo(Optional.ofNullable(generation));
  }

  @Test
  void theComputeCapabilityTellsItWhereTheNameDoesNot() throws InputException {
    assertThat(
            Fixtures.parse("index, name, compute_cap\n0, NVIDIA Graphics Device, 9.0\n")
                .gpus()
                .get(0)
                .generation())
        .contains(GpuGeneration.HOPPER);
  }

  @ParameterizedTest
  @CsvSource({
    "GenuineIntel, 6, 6, 79, INTEL_BROADWELL",
    "GenuineIntel, 6, 6, 143, INTEL_SAPPHIRE_RAPIDS",
    "AuthenticAMD, 25, 175, 1, AMD_MILAN",
    "AuthenticAMD, 25, 175, 17, AMD_GENOA"
  })
  void cpuidTellsTheKindInEverySource(
      String vendor, int family, int ncclFamily, int model, CpuKind kind, @TempDir Path root)
      throws IOException, InputException {
    PretendSysfs sysfs = new PretendSysfs(root);
    sysfs.file(
        "proc/cpuinfo",
        "processor\t: 0\nvendor_id\t: %s\ncpu family\t: %s\nmodel\t\t: %s\nmodel name\t: x"
            .formatted(vendor, family, model));
    String lscpu =
        "On-line CPU(s) list: 0-3\nVendor ID: %s\nCPU family: %s\nModel: %s\n"
            .formatted(vendor, family, model);
    String nccl =
        "<system version='1'><cpu numaid='0' arch='x86_64' vendor='%s' familyid='%s' modelid='%s'/></system>"
            .formatted(vendor, ncclFamily, model);

    assertThat(
            List.of(
                sysfs.read(),
                Fixtures.parse(lscpu),
                Fixtures.parse(nccl),
                Fixtures.parse(
                    TopologyJson.write(Fixtures.parse(lscpu)), "On-line CPU(s) list: 0-3\n")))
        .allSatisfy(node -> assertThat(node.cpus().kind()).contains(kind));
  }

  @Test
  void aRealDumpOfNcclHasBoth() {
    Topology node = Fixtures.read(Fixtures.TESTDATA.resolve("h100-vm/nccl-topo.xml"));

    assertThat(node.gpus().get(0).generation()).contains(GpuGeneration.HOPPER);
    assertThat(node.cpus().kind()).isPresent();
  }

  @Test
  @Tag("corpus")
  void hwlocHasBoth() {
    Topology node = Fixtures.read(Fixtures.corpus("hwloc/epyc-nps4-8mi250x-xgmi-v2.xml"));

    assertThat(node.gpus().get(0).generation()).contains(GpuGeneration.CDNA2);
    assertThat(node.cpus().kind()).contains(CpuKind.AMD_MILAN);
  }
}
