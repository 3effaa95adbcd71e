package io.topoplan.audit;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

class MessageRulesTest {
  private static final String DONE =
      "0 comm 0x1 rank 0 nranks 16 cudaDev 0 busId 10000 - Init COMPLETE";

  private static List<String> rules(Scene scene) {
    return scene.report().findings().stream().map(Finding::rule).toList();
  }

  static final List<List<String>> WARNINGS =
      """
      cuda-version-mismatch|Cuda failure 'CUDA driver version is insufficient for CUDA runtime version'
      cuda-version-mismatch|nvmlInit_v2() failed: Driver/library version mismatch
      gpu-failed|nvmlDeviceGetHandleByIndex(3) failed: Unknown Error
      gdr-unused|NET/OFI GDR disabled on GDR-supported instance type p4d.24xlarge
      ranks-disagree|NET/Socket : peer 192.0.2.1<5> message truncated : receiving 16 bytes instead of 8
      nccl-warning|[Proxy Service 1] Failed to execute operation Connect from rank 1, retcode 2
      gpu-memory-exhausted|Cuda failure 2 'out of memory'
      gpu-failed|Cuda failure 'uncorrectable NVLink error detected during the execution'
      p2p-broken|P2P is disabled between NVLINK connected GPUs 3 and 2.
      p2p-broken|Cuda failure 217 'peer access is not supported between these two devices'
      nvswitch-not-ready|Failed to bind NVLink SHARP (NVLS) Multicast memory of size 2097152 : CUDA error 1
      nvswitch-not-ready|MNNVL (cliqueSize 8) is available but not working on this system.
      shared-memory-unusable|Error while creating shared memory segment /dev/shm/nccl-Ab3 (size 9637888)
      shared-memory-unusable|Error while attaching to shared memory segment /dev/shm/nccl-Ab3 (size 0)
      locked-memory-low|Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory
      locked-memory-low|Call to ibv_create_cq failed
      gdr-unused|Call to ibv_reg_mr_iova2 failed with error Bad address
      rdma-failed|NET/IB : Got completion from peer 192.0.2.1<1> with error 12, opcode 0, len 0, vendor err 129
      rdma-failed|Call to ibv_modify_qp failed with 110 Connection timed out
      peer-unreachable|Bootstrap : no socket interface found
      peer-unreachable|socketStartConnect: Connect to 192.0.2.1<5> failed : Software caused connection abort
      net-plugin-failed|Error: network AWS Libfabric not found.
      nic-mixed-link|Detected mixed local Net device counts across ranks (min 7, max 8).
      iommu-not-passthrough|Missing "iommu=pt" from kernel command line which can lead to system instablity
      rocm-setting-missing|NUMA auto balancing enabled which can lead to variability in the RCCL performance!
      nccl-warning|socketProgress: Connection closed by remote peer n2<4>
      nccl-warning|Something that no release has said yet
      """
          .lines()
          .map(line -> Splitter.on('|').splitToList(line))
          .toList();

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "gpu-failed|[rank3]: RuntimeError: CUDA error: uncorrectable ECC error encountered",
        "gpu-failed|n1: Test CUDA failure common.cu:100 'uncorrectable NVLink error detected'",
        "wrong-results|# Out of bounds values : 14 FAILED",
        "nccl-warning|n1: Test NCCL failure common.cu:954 'unhandled cuda error'",
        "nccl-warning|RuntimeError: NCCL error: unhandled cuda error"
      })
  void aFaultThatTheCallerReportsIsFound(String rule, String line) {
    assertThat(rules(new Scene().log(DONE, line))).containsExactly(rule);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "ranks-disagree|NCCL version 2.18.1|NCCL version 2.21.5",
        "ranks-disagree|NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB|NET/IB : Using [0]mlx5_0:1/IB",
        "net-socket-fallback|NET/IB : Using [0]mlx5_0:1/IB|Using network Socket",
        "peer-unreachable|Bootstrap : Using lo:127.0.0.1<0>|Bootstrap : Using lo:127.0.0.1<0>"
      })
  void theHostsOfOneJobAreComparedAndThoseOfTwoAreNot(String rule, String onA, String onB) {
    Function<String, Scene> withSecond =
        job ->
            new Scene()
                .log(
                    "a:1:1 [0] NCCL INFO " + onA,
                    "b:1:1 [0] NCCL INFO " + onB,
                    "a:1:1 [0] NCCL INFO comm 0x1 rank 0 nranks 2 cudaDev 0 busId 10000 commId 0xa"
                        + " - Init START",
                    "b:1:1 [0] NCCL INFO comm 0x1 rank 1 nranks 2 cudaDev 0 busId 10000 commId "
                        + job);

    assertThat(rules(withSecond.apply("0xa - Init START"))).containsExactly(rule);
    assertThat(rules(withSecond.apply("0xb - Init COMPLETE"))).isEmpty();
  }

  @ParameterizedTest
  @FieldSource("WARNINGS")
  void aWarningFiresItsRuleHoweverItArrives(List<String> row) {
    String text = row.get(1);
    for (String output :
        List.of(
            "a:1:2 [0] x.cc:1 NCCL WARN " + text,
            "\033[36m(Worker pid=1, ip=192.0.2.1)\033[0m a:1:2 [0] x.cc:1 NCCL WARN "
                + text
                + "\033[32m [repeated 7x across cluster]\033[0m",
            "[rank1]: Last error:\n[rank0]: Traceback (most recent call last):\n[rank1]: " + text,
            "RayTaskError('NCCL error in: x.cpp:1\\nLast error:\\n"
                + text
                + "\\nException raised from')")) {
      assertThat(rules(new Scene().log(output))).as(output).containsExactly(row.get(0));
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "a:1:2 [0] graph/xml.cc:332 NCCL WARN Could not find real path of"
            + " /sys/class/pci_bus/fffffff/../../fffffff",
        "a:1:2 [0] misc/ibvwrap.cc:63 NCCL WARN Failed to open libibverbs.so[.1]",
        "a:1:2 [0] net_ib.cc:1 NCCL WARN NET/IB : Got async event : client reregistration",
        "0 NET/Plugin : dlerror=libnccl-net.so: cannot open shared object file: No such file or"
            + " directory No plugin found (libnccl-net.so), using internal implementation",
        "0 NET/Plugin: Could not find: libnccl-net.so. Using internal network plugin.",
        "a:1:2 [0] api.cpp:1 NCCL WARN NET/OFI aws-ofi-nccl initialization failed\n"
            + "0 x\n"
            + "a:1:2 [0] NCCL INFO Using network IB",
        "0 NET/Socket : GPU Direct RDMA Disabled for HCA 0 'eth0'"
      })
  void harmlessLinesStayQuiet(String line) {
    assertThat(rules(new Scene().log(line, DONE))).isEmpty();
  }

  @Test
  void anExceptionWithoutACauseIsStillAFinding() {
    assertThat(
            rules(
                new Scene()
                    .log(
                        "DistBackendError: NCCL error in: x.cpp:1, unhandled system error",
                        "Last error:",
                        "")))
        .containsExactly("nccl-warning");
  }

  @Test
  void aPluginThatLacksALibraryIsNamed() {
    new Scene()
        .log(
            "0 NET/Plugin: Plugin load (libnccl-net.so) returned 2 : libfabric.so.1: cannot open"
                + " shared object file",
            "0 Using network Socket")
        .fires("net-plugin-failed", Level.WARNING);
  }

  @Test
  void socketsDoNotMatterToARingThatIsWholeOnOneHost() {
    new Scene()
        .log(
            "0 Bootstrap : Using ib0:192.0.2.1<0>",
            "0 Using network Socket",
            "0 Channel 00/02 :    0   1",
            "0 Channel 00 : 0[61000] -> 1[62000] via P2P/IPC")
        .passes("net-socket-fallback");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "[a:7] MCW rank 0 bound to socket 0[core 0[hwt 0-1]]: [BB/..]|mpirun",
        "[a:7] Rank 0 bound to package[0][core:3]|mpirun",
        "cpu-bind=MASK - a, task  0  0 [7]: mask 0x10000000001 set|srun",
        "[a:7] MCW rank 0 bound to socket 0[core 0[hwt 0]], socket 0[core 1[hwt 0]]: [B/B]|",
        "[a:7] Rank 0 bound to package[0][core:0-1]|",
        "cpu-bind-cores=MASK - a, task  0  0 [7]: mask 0x3 set|"
      })
  void aLaunchersReportShowsARankOnOneCore(String line, String launcher) {
    Scene scene = Scene.dgx1().log(line);
    if (launcher == null) {
      scene.passes("rank-cpu-starved");
    } else {
      assertThat(scene.fires("rank-cpu-starved", Level.ERROR).fix()).contains("\n" + launcher);
    }
  }

  @Test
  void srunsMaskIsComparedWithTheRanksGpu() {
    Scene.dgx1()
        .log("cpu-bind=MASK - a, task  0  0 [10]: mask 0xf00000 set", DONE)
        .fires("rank-cpu-remote", Level.WARNING);
  }
}
