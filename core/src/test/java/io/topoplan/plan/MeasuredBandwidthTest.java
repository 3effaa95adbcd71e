package io.topoplan.plan;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import io.topoplan.Fixtures;
import io.topoplan.model.CpuKind;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Generations;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Judges the ranges by all-reduce figures that other people measured. */
@Tag("corpus")
class MeasuredBandwidthTest {
  record Row(String machine, String kind, double measured, Prediction predicted) {
    boolean isInRange() {
      return predicted.low() <= measured && measured <= predicted.high();
    }
  }

  /** Returns the rows whose layout is known, which are those that have a class. */
  private static List<Row> rows() {
    List<Row> rows = new ArrayList<>();
    for (String line :
        Fixtures.text(Fixtures.corpus("nccl-tests/measured.tsv")).lines().skip(1).toList()) {
      List<String> cells = Splitter.on('\t').splitToList(line);
      if (!cells.get(10).isEmpty()) {
        // The one row that gives no size is for whole hosts, and many.
        int hosts = cells.get(3).isEmpty() ? 4 : Integer.parseInt(cells.get(3));
        int gpus = cells.get(2).isEmpty() ? 8 : Integer.parseInt(cells.get(2)) / hosts;
        Topology node = layout(cells.get(1), cells.get(7));
        rows.add(
            new Row(
                cells.get(1),
                cells.get(10),
                Double.parseDouble(cells.get(6)),
                Planner.of(node).predict(node.gpuIds().subList(0, gpus), hosts).orElseThrow()));
      }
    }
    return rows;
  }

  /**
   * Builds the machine of a row, from its matrix or else from its description. A row's GPUs are the
   * first, so one socket with eight is half of a node of 16.
   */
  private static Topology layout(String machine, String matrix) {
    GpuGeneration generation = Generations.ofName(machine);
    Topology node =
        !matrix.isEmpty()
            ? Fixtures.read(Fixtures.corpus("nccl-tests/" + matrix))
            : machine.contains("one Threadripper")
                ? Nodes.of(16, 0, (a, b) -> null, 4)
                : machine.contains("RTX")
                    ? Nodes.of(8, 0, (a, b) -> null, 1)
                    : generation == GpuGeneration.VOLTA
                        ? Fixtures.matrix("dgx1-v100")
                        : Nodes.hgx(
                            machine.contains("H800")
                                ? 8
                                : generation == GpuGeneration.AMPERE ? 12 : 18);
    CpuKind cpu =
        machine.contains("Xeon 8480")
            ? CpuKind.INTEL_SAPPHIRE_RAPIDS
            : machine.matches(".*(EPYC|Threadripper).*") ? CpuKind.AMD_GENOA : null;
    return Nodes.with(node, machine, cpu, generation == GpuGeneration.AMPERE ? 200 : 400);
  }

  @Test
  void mostMeasurementsLieInTheRange() {
    List<Row> rows = rows();

    assertThat(rows)
        .hasSizeGreaterThan(30)
        .filteredOn(row -> !row.isInRange())
        .hasSizeLessThanOrEqualTo(rows.size() * 15 / 100);
  }

  @Test
  void rangesOnNvlinkAndTheNetworkAreNarrow() {
    assertThat(rows())
        .filteredOn(row -> row.kind().matches("nvlink|nvls|net"))
        .isNotEmpty()
        .allSatisfy(
            row ->
                assertThat(row.predicted().high())
                    .as(row.machine())
                    .isLessThanOrEqualTo(1.5 * row.predicted().low()));
  }
}
