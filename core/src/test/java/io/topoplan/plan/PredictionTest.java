package io.topoplan.plan;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Collections2;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.PlanJson;
import io.topoplan.model.Assumption;
import io.topoplan.model.Cluster;
import io.topoplan.model.CpuKind;
import io.topoplan.model.GpuId;
import io.topoplan.model.Network;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.render.Pictures;
import io.topoplan.render.TextReports;
import io.topoplan.slurm.TopologyConf;
import java.util.Collections;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.IntBinaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PredictionTest {
  private static final Topology H100 =
      Nodes.with(Nodes.hgx(18), "NVIDIA H100 80GB HBM3", CpuKind.INTEL_SAPPHIRE_RAPIDS, 400);
  private static final Topology FOUR_NICS =
      Nodes.with(Nodes.of(8, 4, (a, b) -> "NV12", 2), "A100", CpuKind.AMD_MILAN, 200);

  private static Prediction predict(Topology node, int hosts, int... gpus) {
    return Planner.of(node).predict(GpuId.listOf(gpus), hosts).orElseThrow();
  }

  private static List<Integer> gpusOf(Plan plan) {
    return plan.ranks().stream().flatMap(rank -> rank.gpus().stream()).map(GpuId::index).toList();
  }

  private static Plan plan(Topology node, PlanRequest.Builder request) {
    return Planner.of(node).plan(request.build()).planOrThrow();
  }

  private static Plan plan(Topology node, int hosts, PlanRequest.Builder request) {
    Cluster cluster =
        Cluster.builder()
            .addAll(IntStream.range(0, hosts).mapToObj(host -> "n" + host).toList(), node)
            .build();
    return ClusterPlanner.of(cluster).plan(request.build()).planOrThrow();
  }

  @ParameterizedTest
  @ValueSource(strings = {"dp=6", "tp=6", "all-reduce"})
  void aPatternOfOneGroupIsAnAllReduce(String pattern) {
    PlanRequest.Builder job =
        PlanRequest.builder().ranks(6).freeGpus(GpuId.listOf(0, 1, 2, 4, 5, 6, 7));

    Plan plan = plan(Fixtures.matrix("dgx1-v100"), job.traffic(Traffic.pattern(pattern)));

    assertThat(plan.prediction().orElseThrow().busGigabytesPerSecond()).isEqualTo(80);
  }

  @Test
  void aJobKeepsToOneVendorOrHasNoPrediction() {
    Topology amd =
        H100.toBuilder()
            .gpus(
                H100.gpus().stream()
                    .map(gpu -> gpu.toBuilder().vendor(Vendor.AMD).build())
                    .toList())
            .build();
    ClusterPlanner planner =
        ClusterPlanner.of(
            Cluster.builder().addAll(List.of("a1", "c1"), amd).addAll(List.of("b1"), H100).build());

    assertThat(planner.plan(PlanRequest.builder().ranks(16).build()).planOrThrow().ranks())
        .map(rank -> rank.node().orElseThrow())
        .containsOnly("a1", "c1");
    assertThat(planner.plan(PlanRequest.builder().ranks(24).build())).isInstanceOf(Refusal.class);
    Plan named =
        planner.plan(PlanRequest.builder().hosts(HostPolicy.evenly()).build()).planOrThrow();
    assertThat(named.prediction()).isEmpty();
    assertThat(named.reasons()).anyMatch(reason -> reason.contains("several vendors"));
  }

  @Test
  void aMissingPredictionHasItsReason() {
    assertThat(plan(Fixtures.matrix("pcie-half-nvlink"), 2, PlanRequest.builder()).reasons())
        .anyMatch(reason -> reason.contains("no source shows a NIC"));
  }

  @Test
  void aMatrixOfOnlySysGainsNothingFromMoreGpus() throws InputException {
    Topology node =
        Fixtures.parse(
            "GPU0 GPU1 GPU2 GPU3\n"
                + "GPU0 X SYS SYS SYS\n"
                + "GPU1 SYS X SYS SYS\n"
                + "GPU2 SYS SYS X SYS\n"
                + "GPU3 SYS SYS SYS X\n");

    assertThat(predict(node, 1, 0, 1, 2, 3).busGigabytesPerSecond())
        .isEqualTo(predict(node, 1, 0, 1).busGigabytesPerSecond());
  }

  @Test
  void twoGpusBesideOneNicUseTheIdleOneUnderTheSameSwitch() {
    assertThat(
            plan(Fixtures.matrix("dgx2"), 2, PlanRequest.builder().ranks(4).ranksPerNode(2))
                .ranks())
        .flatMap(Rank::nics)
        .containsExactly("mlx5_0", "mlx5_1", "mlx5_0", "mlx5_1");
  }

  /** Returns a machine with nvbandwidth's table, in which each pair has the given rate. */
  private static Topology measured(String machine, IntBinaryOperator rate) throws InputException {
    StringBuilder table =
        new StringBuilder("memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)\n0 1 2 3 4 5 6 7\n");
    for (int a = 0; a < 8; a++) {
      table.append(a);
      for (int b = 0; b < 8; b++) {
        table.append(
            a == b ? " N/A" : " " + rate.applyAsInt(Math.min(a, b), Math.max(a, b)) + ".00");
      }
      table.append('\n');
    }
    return Fixtures.parse(Fixtures.text(Fixtures.matrixFile(machine)), table.toString());
  }

  @Test
  void aPairThatIsSlowBehindNvswitchIsPredictedSoAndAvoided() throws InputException {
    Topology node = measured("dgx-a100", (a, b) -> b == 1 ? 20 : 270);

    assertThat(predict(node, 1, 0, 1).busGigabytesPerSecond()).isEqualTo(18);
    assertThat(gpusOf(plan(node, PlanRequest.builder().ranks(2)))).isNotEqualTo(List.of(0, 1));
  }

  @Test
  void ratesMeasuredOnPcieDoNotAddUp() throws InputException {
    Topology node = measured("pcie-half-nvlink", (a, b) -> 3);

    assertThat(predict(node, 1, 4, 5, 6, 7).busGigabytesPerSecond()).isLessThanOrEqualTo(3);
  }

  @Test
  void sixGpusOfACubeMeshGetTwiceWhatTheFirstSixWould() throws InputException {
    Plan plan = plan(Fixtures.matrix("dgx1-v100"), PlanRequest.builder().ranks(6));

    assertThat(TextReports.plain().plan(plan))
        .containsIgnoringWhitespaces("about 80 GB/s (68 to 92), limited by the NVLinks among GPUs")
        .containsIgnoringWhitespaces("; the first six free GPUs would give 40.");
    assertThat(PlanJson.write(plan))
        .contains(
            "\"prediction\": {\"busGigabytesPerSecond\": 80.0, \"low\": 68.0, \"high\": 92.0,"
                + " \"bottleneck\":");
    assertThat(PlanJson.read(Source.of("plan.json", PlanJson.write(plan)))).isEqualTo(plan);
    assertThat(Pictures.svg(Fixtures.matrix("dgx1-v100"), plan))
        .contains("Red marks the bottleneck");
  }

  @Test
  void thereIsNoPredictionForOneGpuOrForLinksThatNoSourceShows() throws InputException {
    Topology listed = Fixtures.parse("0, 00000000:18:00.0\n1, 00000000:2A:00.0\n");

    assertThat(PlanJson.write(plan(H100, PlanRequest.builder().ranks(1))))
        .contains("\"prediction\": null");
    assertThat(plan(listed, PlanRequest.builder()).prediction()).isEmpty();
    assertThat(Planner.of(Nodes.of(4, 0, (a, b) -> "NV4", 1)).predict(GpuId.listOf(0, 1), 2))
        .isEmpty();
  }

  @Test
  void acrossHostsTheGpusAreSpreadOverTheNics() {
    Plan plan = plan(FOUR_NICS, 3, PlanRequest.builder().ranks(12).ranksPerNode(4));

    assertThat(gpusOf(plan).subList(0, 4)).containsExactly(0, 2, 4, 6);
    assertThat(plan.prediction().orElseThrow().busGigabytesPerSecond()).isEqualTo(96);
    assertThat(plan.prediction().orElseThrow().ofFirstFreeGpus()).contains(48.0);
    assertThat(plan.prediction().orElseThrow().bottleneck())
        .isEqualTo("the NICs NIC0, NIC1, NIC2, NIC3");
    assertThat(gpusOf(plan(FOUR_NICS, PlanRequest.builder().ranks(4)))).containsExactly(0, 1, 2, 3);
  }

  @Test
  void ranksAreSharedOutSoThatNoHostIsShortOfNics() {
    Plan plan = plan(H100, 3, PlanRequest.builder().ranks(10));

    assertThat(
            plan.ranks().stream().collect(groupingBy(Rank::node, Collectors.counting())).values())
        .containsExactly(5L, 5L);
  }

  @Test
  void aJobThatWouldBeFasterOnMoreHostsIsNotCalledOptimal() {
    Topology pcie =
        Nodes.with(Nodes.of(8, 4, (a, b) -> null, 2), "A100", CpuKind.INTEL_ICE_LAKE, 200);

    Plan plan = plan(pcie, 4, PlanRequest.builder().ranks(8));

    assertThat(plan.optimal()).isFalse();
    assertThat(plan.reasons()).anyMatch(reason -> reason.contains("more bandwidth on more hosts"));
    assertThat(plan(H100, 4, PlanRequest.builder().ranks(8)).optimal()).isTrue();
  }

  @Test
  void withoutPeerAccessGpusUnderOneSwitchShareItsUplink() {
    Topology node =
        Nodes.with(
            Nodes.of(8, 0, (a, b) -> null, 4),
            "NVIDIA GeForce RTX 4090",
            CpuKind.INTEL_ICE_LAKE,
            0);

    assertThat(predict(node, 1, 0, 1, 2, 3).busGigabytesPerSecond()).isEqualTo(5);
    assertThat(predict(node, 1, 0, 1, 2, 3).bottleneck())
        .isEqualTo("the PCIe uplink above GPUs 0-3");
    assertThat(gpusOf(plan(node, PlanRequest.builder().ranks(4))))
        .containsExactlyInAnyOrder(0, 1, 4, 5);
  }

  @Test
  void nvlsGainsWithTheNumberOfGpus() {
    assertThat(predict(H100, 1, 0, 1).busGigabytesPerSecond()).isEqualTo(360);
    assertThat(predict(H100, 1, 0, 1, 2, 3, 4, 5, 6, 7).busGigabytesPerSecond()).isEqualTo(476);
    assertThat(predict(H100, 1, 0, 1).bottleneck())
        .isEqualTo("the 18 NVLinks from each GPU to the switch");
  }

  @Test
  void anUnknownGenerationWidensTheRangeAndNamesItsCommand() {
    Prediction guessed = predict(Nodes.hgx(18), 1, 0, 1);

    assertThat(guessed.high()).isGreaterThan(720);
    assertThat(guessed.assumptions())
        .extracting(Assumption::settledBy)
        .containsExactly("nvidia-smi -L");
    assertThat(predict(H100, 1, 0, 1).high()).isLessThan(420);
    assertThat(predict(H100, 1, 0, 1).assumptions()).isEmpty();
    assertThat(predict(Nodes.of(4, 0, (a, b) -> null, 1), 1, 0, 3).assumptions())
        .extracting(Assumption::settledBy)
        .contains("lscpu");
  }

  @Test
  void ofTwoHostsWithAsManyNvlinksTheNewerIsChosen() {
    Cluster cluster =
        Cluster.builder()
            .add("hopper", H100)
            .add(
                "blackwell",
                Nodes.with(Nodes.hgx(18), "NVIDIA B200", CpuKind.INTEL_SAPPHIRE_RAPIDS, 400))
            .build();

    Plan plan = ClusterPlanner.of(cluster).plan(PlanRequest.of(4)).planOrThrow();

    assertThat(plan.ranks().get(0).node()).contains("blackwell");
  }

  @Test
  void hostsOfOneBlockAreJoinedByNvlink() throws InputException {
    Topology tray =
        Nodes.with(Nodes.of(4, 4, (a, b) -> "NV18", 1), "NVIDIA GB200", CpuKind.ARM, 400);
    Network rack = TopologyConf.read(Source.of("topology.conf", "BlockName=rack Nodes=n[0-3]\n"));
    Cluster cluster = Cluster.builder().addAll(rack.hosts(), tray).network(rack).build();

    assertThat(
            ClusterPlanner.of(cluster)
                .plan(PlanRequest.of(16))
                .planOrThrow()
                .prediction()
                .orElseThrow()
                .busGigabytesPerSecond())
        .isEqualTo(840);
    assertThat(
            plan(tray, 4, PlanRequest.builder().ranks(16))
                .prediction()
                .orElseThrow()
                .busGigabytesPerSecond())
        .isEqualTo(192);
  }

  @Test
  void behindNvswitchTheChoiceIsProvedAmongAnyNumber() {
    Topology node = Nodes.of(72, 0, (a, b) -> a == 3 || b == 3 ? "NV12" : "NV18", 2);

    GpuChoice choice = Planner.of(node).chooseGpus(GpuRequest.of(32)).choiceOrThrow();

    assertThat(choice.gpus()).doesNotContain(new GpuId(3));
    assertThat(choice.optimal()).isTrue();
  }

  @Test
  void theSetIsChosenForThePattern() {
    Plan plan =
        plan(
            Fixtures.matrix("pcie-half-nvlink"),
            PlanRequest.builder()
                .traffic(Traffic.pattern("tp=2,dp=2"))
                .freeGpus(GpuId.listOf(0, 1, 2, 4, 5)));

    assertThat(gpusOf(plan)).containsExactlyInAnyOrder(0, 1, 4, 5);
    assertThat(plan.optimal()).isTrue();
  }

  @Test
  void theFloorIsForTheTensorGroupsOnOneHostAndOnSeveral() {
    Topology pairs = Nodes.of(4, 2, (a, b) -> (a ^ b) == 2 ? "NV12" : null, 1);
    for (int hosts : new int[] {1, 2}) {
      List<Integer> gpus =
          gpusOf(
              plan(
                  pairs,
                  hosts,
                  PlanRequest.builder()
                      .traffic(Traffic.pattern("tp=2,dp=" + 2 * hosts))
                      .floor(PathClass.NVLINK)));

      assertThat(Lists.partition(gpus, 2))
          .hasSize(2 * hosts)
          .allMatch(group -> (group.get(0) ^ group.get(1)) == 2);
    }
    assertThat(
            Planner.of(pairs)
                .plan(
                    PlanRequest.builder()
                        .traffic(Traffic.pattern("tp=4,dp=1"))
                        .floor(PathClass.NVLINK)
                        .build()))
        .isInstanceOf(Refusal.class);
  }

  @Test
  void onSeveralHostsASetForTrafficIsNotCalledOptimal() {
    Plan plan =
        plan(
            Fixtures.matrix("dgx1-v100"),
            2,
            PlanRequest.builder().ranksPerNode(4).traffic(Traffic.pattern("tp=2,dp=4")));

    assertThat(plan.optimal()).isFalse();
  }

  @Test
  void eachRankOfACubeMeshGetsAPairWithTwoNvlinks() {
    Topology node = Fixtures.matrix("dgx1-v100");

    assertThat(plan(node, PlanRequest.builder().gpusPerRank(2)).ranks())
        .allMatch(rank -> node.path(rank.gpus().get(0), rank.gpus().get(1)).links() == 2);
  }

  @Test
  void showListsTheBestSetOfEachSize() {
    assertThat(TextReports.plain().summary(FOUR_NICS))
        .containsPattern("\n2 +0-1 +240 \\(200 to 280\\) +the 12 NVLinks")
        .containsPattern("\n4 +0,2,4,6 +96 \\(77 to 110\\)");
  }

  /** On four GPUs there are six directed rings, so every packing of whole NVLinks can be tried. */
  @Property(tries = 60, seed = "1")
  void ringsFillTheNvlinksAsWellAsAnyPacking(
      @ForAll @Size(6) List<@IntRange(min = 1, max = 2) Integer> links) {
    BinaryOperator<Integer> count =
        (a, b) -> links.get(Math.max(a, b) * (Math.max(a, b) - 1) / 2 + Math.min(a, b));
    List<List<Integer>> rings = List.copyOf(Collections2.permutations(List.of(1, 2, 3)));
    int most = 0;
    for (List<Integer> copies :
        Lists.cartesianProduct(Collections.nCopies(rings.size(), List.of(0, 1, 2)))) {
      Multiset<List<Integer>> load = HashMultiset.create();
      for (int ring = 0; ring < rings.size(); ring++) {
        for (int hop = 0; hop < 4; hop++) {
          load.add(
              List.of(
                  hop == 0 ? 0 : rings.get(ring).get(hop - 1),
                  hop == 3 ? 0 : rings.get(ring).get(hop)),
              copies.get(ring));
        }
      }
      if (load.entrySet().stream()
          .allMatch(
              hop ->
                  hop.getCount()
                      <= count.apply(hop.getElement().get(0), hop.getElement().get(1)))) {
        most = Math.max(most, load.size() / 4);
      }
    }
    Topology node =
        Nodes.with(Nodes.of(4, 0, (a, b) -> "NV" + count.apply(a, b), 1), "V100", null, 0);

    // Rings at half the rate can fill what whole ones leave.
    assertThat(predict(node, 1, 0, 1, 2, 3).busGigabytesPerSecond())
        .isBetween(20.0 * most, 20.0 * most + 20);
  }
}
