package io.topoplan.audit;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.topoplan.model.Topology;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.BooleanSupplier;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Whatever lines are lost, a rule does not pass while anything of its fault is left in sight. */
class PartialEvidencePropertyTest {
  /**
   * A fault is planted by replacing a part of the healthy evidence. The lines that change show it.
   */
  private record Fault(String rule, String healthy, String faulty) {}

  private static final Topology NODE =
      Scene.DGX1.toBuilder()
          .nics(
              Lists.transform(
                  Scene.DGX1.nics(),
                  nic -> nic.id().index() == 2 ? nic.toBuilder().name("mlx5_10").build() : nic))
          .build();

  /** What each rank of a healthy job on two DGX-1 prints. */
  private static final String OF_A_RANK =
      """
      Bootstrap : Using ib0:192.0.2.1<0>
      NCCL_IB_HCA set to =mlx5_0,mlx5_1
      NET/Plugin: Could not find: libnccl-net.so. Using internal network plugin.
      NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [2]mlx5_10:1/IB [3]mlx5_3:1/IB
      Using network IB
      comm 0x1 rank RANK nranks 4 cudaDev GPU nvmlDev GPU busId 1GPU000 commId 0xa - Init START
      Setting affinity for GPU GPU to CORES
      NET/IB : GPU Direct RDMA Enabled for HCA 0 'mlx5_0'
      Channel 00/0 : RANK[GPU] -> NEXT[OTHER] via P2P/IPC
      Channel 00/0 : FAR[GPU] -> RANK[GPU] [receive] via NET/IB/0/GDRDMA
      Channel 00/0 : RANK[GPU] -> FAR[GPU] [send] via NET/IB/0/GDRDMA
      comm 0x1 rank RANK nranks 4 cudaDev GPU nvmlDev GPU busId 1GPU000 commId 0xa - Init COMPLETE
      """;

  private static final List<Fault> IN_LOGS =
      List.of(
          new Fault(
              "net-socket-fallback", "network IB|NET/IB/0/GDRDMA", "network Socket|NET/Socket/0"),
          new Fault(
              "net-socket-fallback",
              "Using network IB|via NET/IB/0/GDRDMA|NET/Plugin.*",
              "Using network Libfabric|via NET/Libfabric/0|NET/OFI Selected provider is tcp"),
          new Fault(
              "net-plugin-failed",
              "network IB|NET/IB/0/GDRDMA|Bootstrap.*|libnccl-net.so",
              "network Socket|NET/Socket/0|NCCL_NET_PLUGIN set by environment to"
                  + " ofi|libnccl-net-ofi.so"),
          new Fault("gdr-unused", "/GDRDMA|RDMA Enabled", " |RDMA Disabled"),
          new Fault("nvlink-unused", "P2P/IPC", "SHM/direct/direct"),
          new Fault(
              "peers-hidden",
              "P2P/IPC|nvmlDev GPU|for GPU GPU",
              "SHM/direct/direct|nvmlDev 0 |for GPU 0"),
          new Fault("nic-far", "NET/IB/0/GDRDMA", "NET/IB/3"),
          new Fault("nic-mixed-link", "mlx5_1:1/IB", "mlx5_1:1/RoCE"),
          new Fault("hca-prefix-match", "to =mlx5_0", "to mlx5_0"),
          new Fault("rank-cpu-starved", "CORES", "4-4"),
          new Fault("rank-cpu-overlap", "CORES", "4-6"),
          new Fault("duplicate-gpu", "busId 1GPU000|.*COMPLETE", "busId 10000|Connected"),
          new Fault(
              "transport-disabled-by-env",
              "Bootstrap.*",
              "NCCL_P2P_DISABLE set by environment to 1."));

  private static final List<String> SLURM_CONF =
      List.of(
          "ClusterName=c",
          "GresTypes=gpu",
          "SelectType=select/cons_tres",
          "TaskPlugin=task/cgroup",
          "NodeName=a Sockets=2 CoresPerSocket=20 ThreadsPerCore=2 Gres=gpu:8",
          "PartitionName=p Nodes=a",
          "Name=gpu File=/dev/nvidia[0-3] Cores=0-19",
          "Name=gpu File=/dev/nvidia[4-7] Cores=20-39");

  private static final List<Fault> IN_FILES =
      List.of(
          new Fault("gres-count-mismatch", "gpu:8", "gpu:9"),
          new Fault("gres-cores-out-of-range", "20-39", "20-59"),
          new Fault("gres-cores-not-socket", "20-39", "20-29"),
          new Fault("gres-cores-wrong-socket", "20-39", "0-19 "),
          new Fault("gres-cores-missing", " Cores=20-39", " "),
          new Fault("gres-links-missing", "Cores=", "Cores ="),
          new Fault("gres-links-invalid", "20-39", "20-39 Links=0,0"),
          new Fault("gres-key-unknown", "Cores=0", "Core=0"),
          new Fault("gres-line-invalid", "20-39", "20-39 NodeName=a"),
          new Fault("node-layout-mismatch", "Sockets=2", "Sockets=4"),
          new Fault("slurm-conf-invalid", "cons_tres", "cons_trees"),
          new Fault("select-type-lacks-gpus", "cons_tres", "cons_res"),
          new Fault("cgroup-not-enforced", "task/cgroup", "task/none"));

  private static String planted(String line, Fault fault) {
    List<String> healthy = Splitter.on('|').splitToList(fault.healthy());
    List<String> faulty = Splitter.on('|').splitToList(fault.faulty());
    String result = line;
    for (int part = 0; part < healthy.size(); part++) {
      result = result.replaceAll(healthy.get(part), faulty.get(part));
    }
    return result;
  }

  private static String forRank(String line, int rank) {
    return "%s:1%s:1 [%s] NCCL INFO ".formatted(rank < 2 ? "a" : "b", rank, rank % 2)
        + line.replace("for GPU", "for GP@")
            .replace("GPU Direct", "GP@ Direct")
            .replace("GPU", "" + rank % 2)
            .replace("GP@", "GPU")
            .replace("RANK", "" + rank)
            .replace("NEXT", "" + (rank ^ 1))
            .replace("OTHER", "" + (1 - rank % 2))
            .replace("FAR", "" + (rank ^ 2))
            .replace("CORES", rank % 2 == 0 ? "0-9" : "10-19");
  }

  /** Returns the report on the lines that are kept, unless none of them shows the fault. */
  private static Optional<AuditReport> ofLog(Fault fault, boolean withNode, BooleanSupplier keeps) {
    List<String> lines = new ArrayList<>();
    boolean inSight = false;
    for (int rank = 0; rank < 4; rank++) {
      for (String line : OF_A_RANK.lines().toList()) {
        if (keeps.getAsBoolean()) {
          lines.add(forRank(planted(line, fault), rank));
          inSight |= !planted(line, fault).equals(line);
        }
      }
    }
    Scene scene = withNode ? Scene.on(NODE) : new Scene();
    return inSight
        ? Optional.of(scene.log(lines.toArray(String[]::new)).report())
        : Optional.empty();
  }

  private static Optional<AuditReport> ofFiles(
      Fault fault, boolean withNode, BooleanSupplier keeps) {
    List<String> kept = SLURM_CONF.stream().filter(line -> keeps.getAsBoolean()).toList();
    List<String> lines = kept.stream().map(line -> planted(line, fault)).toList();
    Scene scene =
        (withNode ? Scene.dgx1() : new Scene())
            .slurm(lines.stream().filter(line -> !line.startsWith("Name=")).toArray(String[]::new))
            .gres(lines.stream().filter(line -> line.startsWith("Name=")).toArray(String[]::new));
    return kept.equals(lines) ? Optional.empty() : Optional.of(scene.report());
  }

  @Example
  void withAllItsLinesEachFaultIsFound() {
    for (Fault fault : Iterables.concat(IN_LOGS, IN_FILES)) {
      assertThat(
              (IN_LOGS.contains(fault)
                      ? ofLog(fault, true, () -> true)
                      : ofFiles(fault, true, () -> true))
                  .orElseThrow()
                  .findings())
          .as("%s", fault)
          .anyMatch(finding -> finding.rule().equals(fault.rule()));
    }
  }

  @Example
  void theHealthyJobHasNoFinding() {
    assertThat(ofLog(new Fault("", "0xa", "0xb"), true, () -> true).orElseThrow().findings())
        .isEmpty();
  }

  @Property(tries = 150, seed = "17")
  void noRulePassesOnWhatIsLeftOfItsFault(@ForAll Random random) {
    double share = 0.05 + 0.9 * random.nextDouble();
    BooleanSupplier keeps = () -> random.nextDouble() < share;
    List<Fault> passed = new ArrayList<>();
    for (Fault fault : Iterables.concat(IN_LOGS, IN_FILES)) {
      boolean withNode = random.nextBoolean();
      (IN_LOGS.contains(fault) ? ofLog(fault, withNode, keeps) : ofFiles(fault, withNode, keeps))
          .filter(report -> report.passed().contains(fault.rule()))
          .ifPresent(report -> passed.add(fault));
    }
    assertThat(passed).isEmpty();
  }
}
