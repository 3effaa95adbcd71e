package io.topoplan.plan;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.Sets;
import io.topoplan.Fixtures;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.RangeList;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Judges choices and predictions by what NCCL's own graph search finds for every set of GPUs. */
@Tag("corpus")
class NcclTablesTest {
  /** A machine, and NCCL's bandwidth for each set of its GPUs. */
  record Table(Topology node, int hosts, Map<Set<GpuId>, Double> bandwidths) {
    static Table read(Path file) {
      Path xml = Fixtures.sibling(file, ".xml");
      Path[] others =
          file.toString().contains("-nop2p")
              ? new Path[] {xml, file.resolveSibling("nop2p.p2p.txt")}
              : new Path[] {xml};
      Map<Set<GpuId>, Double> bandwidths =
          Fixtures.text(file)
              .lines()
              .skip(1)
              .map(line -> Splitter.on('\t').splitToList(line))
              .collect(
                  Collectors.toMap(
                      row ->
                          Set.copyOf(GpuId.listOf(RangeList.parse(row.get(0)).stream().toArray())),
                      row -> Double.valueOf(row.get(4))));
      return new Table(
          Fixtures.read(Fixtures.sibling(file, ".txt"), others),
          file.toString().contains("multinode") ? 3 : 1,
          bandwidths);
    }

    /**
     * Returns the share of all free sets and counts for which a planner loses more than a tenth.
     */
    double shareOfLosses(Planner planner) {
      List<Boolean> losses = new ArrayList<>();
      for (Set<GpuId> free : Sets.powerSet(Set.copyOf(node.gpuIds()))) {
        Map<Integer, Double> best = new TreeMap<>();
        bandwidths.forEach(
            (set, bandwidth) -> {
              if (free.containsAll(set) && set.size() < free.size()) {
                best.merge(set.size(), bandwidth, Math::max);
              }
            });
        best.forEach(
            (count, most) -> {
              GpuChoice choice =
                  planner
                      .chooseGpus(GpuRequest.builder(count).freeGpus(free).hosts(hosts).build())
                      .choiceOrThrow();
              losses.add(bandwidths.get(Set.copyOf(choice.gpus())) < 0.9 * most);
            });
      }
      return (double) Collections.frequency(losses, true) / losses.size();
    }
  }

  static List<Path> tables() {
    return Fixtures.corpus("nccl-model", "*.tsv");
  }

  @ParameterizedTest
  @MethodSource("tables")
  void choicesReachNcclsBest(Path file) {
    Table table = Table.read(file);

    assertThat(table.shareOfLosses(Planner.of(table.node()))).isLessThanOrEqualTo(0.005);
  }

  @ParameterizedTest
  @MethodSource("tables")
  void nineInTenPredictionsAreNear(Path file) {
    Table table = Table.read(file);
    Planner planner = Planner.of(table.node());

    long near =
        table.bandwidths().entrySet().stream()
            .filter(
                row ->
                    Math.abs(
                            planner
                                        .predict(row.getKey(), table.hosts())
                                        .orElseThrow()
                                        .busGigabytesPerSecond()
                                    / row.getValue()
                                - 1)
                        <= 0.15)
            .count();

    assertThat((double) near / table.bandwidths().size()).isGreaterThanOrEqualTo(0.9);
  }

  @ParameterizedTest
  @MethodSource("tables")
  void fromTheMatrixAloneTheRangeHoldsNcclsFigure(Path file) {
    Table table = Table.read(file);
    Planner planner = Planner.of(Fixtures.read(Fixtures.sibling(file, ".txt")));

    long inside =
        table.bandwidths().entrySet().stream()
            .filter(
                row -> {
                  Prediction prediction =
                      planner.predict(row.getKey(), table.hosts()).orElseThrow();
                  return prediction.low() <= row.getValue() && row.getValue() <= prediction.high();
                })
            .count();

    assertThat((double) inside / table.bandwidths().size()).isGreaterThanOrEqualTo(0.95);
  }

  @Test
  void theJudgeFailsAChoiceByPathWeightsAlone() {
    Table table = Table.read(Fixtures.corpus("nccl-model/hgx-a100-4nic.multinode.tsv"));

    assertThat(table.shareOfLosses(Planner.of(table.node(), PathWeights.standard()::weight)))
        .isGreaterThan(0.2);
  }
}
