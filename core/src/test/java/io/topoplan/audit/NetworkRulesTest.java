package io.topoplan.audit;

import static io.topoplan.audit.Level.ERROR;
import static io.topoplan.audit.Level.NOTE;
import static io.topoplan.audit.Level.WARNING;
import static io.topoplan.audit.Scene.dgx1;
import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.model.Nic;
import io.topoplan.model.Port;
import io.topoplan.model.Topology;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NetworkRulesTest {
  private static final String JOINS =
      "0 comm 0x1 rank 0 nranks 16 cudaDev 0 nvmlDev 0 busId 10000 commId 0xa - Init COMPLETE";
  private static final String NICS =
      "0 NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_3:1/IB [RO]; OOB eth0:10.0.0.1<0>";
  private static final String RECEIVES = "0 Channel 00/0 : 8[0] -> 0[0] [receive] via NET/IB/";

  @Test
  void nvlinkUnused() {
    String rule = "nvlink-unused";
    assertThat(
            dgx1()
                .log(
                    "0 NCCL_P2P_DISABLE set by environment to 1",
                    "0 Channel 00 : 0[0] -> 1[1] via SHM/direct/direct")
                .fires(rule, WARNING)
                .fix())
        .endsWith("unset NCCL_P2P_DISABLE");
    dgx1().log("0 Channel 00 : 0[10000] -> 1[13000] via direct shared memory").fires(rule, WARNING);
    dgx1()
        .log(
            JOINS,
            "1 comm 0x2 rank 1 nranks 16 cudaDev 1 nvmlDev 1 busId 11000 commId 0xa - Init"
                + " COMPLETE",
            "0 Channel 00/0 : 0[0] -> 1[1] [send] via NET/Socket/0")
        .fires(rule, WARNING);

    dgx1().log("0 Channel 00 : 0[0] -> 1[5] via SHM/direct/direct").passes(rule);
    new Scene().log("0 Channel 00 : 0[0] -> 1[1] via SHM/direct/direct").cannotCheck(rule);
  }

  @Test
  void theSummarySaysWhetherNvlinkIsUsed() {
    assertThat(dgx1().log("0 Channel 00/0 : 0[0] -> 1[3] via P2P/CUMEM/read").report().seen())
        .contains("On host a, GPUs 0-3 use P2P over NVLink (NV2).");
  }

  @Test
  void transportDisabledByEnv() {
    String rule = "transport-disabled-by-env";
    new Scene().log("0 NCCL_P2P_LEVEL set by environment to LOC").fires(rule, NOTE);
    dgx1().rank(0, 0, "0-9", "NCCL_SHM_DISABLE=1").fires(rule, NOTE);
    new Scene()
        .log(
            "0 NCCL_IB_DISABLE set by environment to 0.",
            "0 NCCL_NVLS_DISABLE set by environment to 1.",
            "0 comm 0x1 rank 0 nranks 1 - Init COMPLETE")
        .passes(rule);
  }

  @Test
  void netSocketFallback() {
    String rule = "net-socket-fallback";
    String ipoib = "0 NET/Socket : Using [0]ib0:10.0.0.1<0>";
    assertThat(
            new Scene()
                .log(ipoib, "0 Using network Socket", "0 comm 0x1 rank 0 nRanks 16 nNodes 2")
                .fires(rule, ERROR)
                .likely())
        .isFalse();
    assertThat(new Scene().log(ipoib, "0 Using network Socket").fires(rule, ERROR).likely())
        .isTrue();

    new Scene()
        .log(ipoib, "0 Using network Socket", "0 comm 0x1 rank 0 nRanks 8 nNodes 1")
        .passes(rule);
    new Scene().log(ipoib, NICS, "0 Ring 00 : 6 -> 2 [receive] via NET/IB/0").passes(rule);
    new Scene().log("0 NET/IB : No device found.", "0 Using network Socket").cannotCheck(rule);
  }

  @Test
  void gdrUnused() {
    String rule = "gdr-unused";
    assertThat(dgx1().log(JOINS, NICS, RECEIVES + "0").fires(rule, WARNING).likely()).isFalse();
    dgx1().log(JOINS, NICS, RECEIVES + "1").passes(rule);
    new Scene().log(RECEIVES.replace("IB", "FastSocket") + "0").cannotCheck(rule);
    new Scene()
        .log(RECEIVES + "0/GDRDMA", "0 Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0")
        .passes(rule);
    Scene.on(Scene.withGpus(Scene.DGX1, gpu -> gpu.toBuilder().model("NVIDIA GeForce RTX 4090")))
        .log(JOINS, NICS, RECEIVES + "0")
        .passes(rule);
  }

  @Test
  void nicFar() {
    String rule = "nic-far";
    assertThat(dgx1().log(JOINS, NICS, RECEIVES + "1").fires(rule, WARNING).fix())
        .endsWith("NCCL_IB_HCA='=mlx5_0,mlx5_1,mlx5_2,mlx5_3'");
    dgx1().log(JOINS, NICS, RECEIVES + "1/GDRDMA").fires(rule, WARNING);
    dgx1().rank(0, 0, "0-9", "UCX_NET_DEVICES=mlx5_3:1").fires(rule, WARNING);

    dgx1()
        .log(
            JOINS,
            NICS,
            "0 Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/1(7)/GDRDMA",
            RECEIVES + "0")
        .passes(rule);
    new Scene()
        .log(
            "0 GPU Direct RDMA Disabled for GPU 10000 / HCA 1 (distance 7 > 4)",
            RECEIVES + "0/GDRDMA")
        .passes(rule);
    dgx1().rank(0, 0, "0-9", "NCCL_IB_HCA=mlx5").passes(rule);
  }

  @Test
  void nicMixedLink() {
    String rule = "nic-mixed-link";
    String mixed = NICS.replace("[RO]", "[2]mlx5_4:1/RoCE [RO]");
    assertThat(new Scene().log(mixed).fires(rule, WARNING).fix())
        .endsWith("NCCL_IB_HCA='=mlx5_0:1,mlx5_3:1'");
    List<Nic> nics =
        Scene.DGX1.nics().stream()
            .map(
                nic ->
                    nic.toBuilder()
                        .ports(
                            List.of(
                                Port.of(
                                    nic.label(),
                                    1,
                                    Optional.of(Port.LinkLayer.INFINIBAND),
                                    Optional.of(true),
                                    Optional.of(nic.id().index() == 3 ? 25.0 : 400.0))))
                        .build())
            .toList();
    Topology rated = Scene.DGX1.toBuilder().nics(nics).build();
    Scene.on(rated).log(NICS).fires(rule, WARNING);
    Scene.on(rated)
        .rank(0, 0, "0-9", "WORLD_SIZE=16", "LOCAL_WORLD_SIZE=8")
        .threads("pt_nccl_watchdg", "0-9", 1, 0)
        .fires(rule, WARNING);

    Scene.on(rated)
        .rank(0, 0, "0-9", "WORLD_SIZE=16", "LOCAL_WORLD_SIZE=8", "NCCL_IB_HCA=^mlx5_3")
        .threads("pt_nccl_watchdg", "0-9", 1, 0)
        .passes(rule);
    new Scene().log(mixed, "0 comm 0x1 rank 0 nRanks 8 nNodes 1").passes(rule);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "mlx5_1:1; true",
        "^mlx5_1; true",
        "=mlx5_1:1; false",
        "mlx5; false",
        "mlx5_2; false",
        "mlx5_1,mlx5_10; false"
      })
  void hcaPrefixMatch(String value, boolean fires) {
    Scene scene =
        new Scene()
            .log(
                "0 NCCL_IB_HCA set to " + value,
                "0 NET/IB : Using [0]mlx5_1:1/IB [1]mlx5_2:1/IB [2]mlx5_10:1/IB");
    if (fires) {
      assertThat(scene.fires("hca-prefix-match", WARNING).fix()).contains("=mlx5_1");
    } else {
      scene.passes("hca-prefix-match");
    }
  }

  @Test
  void cudaStubLibrary() {
    new Scene()
        .log("misc/strongstream.cc:60 NCCL WARN Cuda failure 'CUDA driver is a stub library'")
        .fires("cuda-stub-library", ERROR);
    new Scene()
        .log("misc/strongstream.cc:60 NCCL WARN Cuda failure 'out of memory'")
        .cannotCheck("cuda-stub-library");
  }

  @Test
  void aVariablesValueStaysTextInTheFix() {
    Scene scene =
        new Scene()
            .log(
                "0 NCCL_IB_HCA set to mlx5_1,$(reboot)'",
                "0 NET/IB : Using [0]mlx5_1:1/IB [1]mlx5_10:1/IB");
    assertThat(scene.fires("hca-prefix-match", WARNING).fix())
        .endsWith("NCCL_IB_HCA='=mlx5_1,$(reboot)'\\'''");
  }
}
