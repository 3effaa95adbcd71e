package io.topoplan.model;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.TopologyJson;
import io.topoplan.model.internal.Routes;
import io.topoplan.read.TopologyReader;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

/** The graph that is inferred from a matrix gives that matrix back. */
class GraphPropertyTest {
  /**
   * Where a device hangs: its NUMA node, host bridge, outer switch and inner switch. 0 is no
   * switch.
   */
  record Slot(int node, int bridge, int outer, int inner) {
    PathClass to(Slot other) {
      if (node != other.node) {
        return PathClass.SYS;
      }
      if (bridge != other.bridge) {
        return PathClass.NODE;
      }
      return outer == 0 || outer != other.outer
          ? PathClass.PHB
          : inner == other.inner ? PathClass.PIX : PathClass.PXB;
    }
  }

  @Provide
  Arbitrary<List<Slot>> trees() {
    Arbitrary<Integer> two = Arbitraries.integers().between(0, 1);
    Arbitrary<Integer> three = Arbitraries.integers().between(0, 2);
    return Combinators.combine(two, two, three, three)
        .as(Slot::new)
        .list()
        .ofMinSize(2)
        .ofMaxSize(14);
  }

  /** Returns nvidia-smi's text. NVLink hides the PCIe class of some pairs of GPUs. */
  private static String matrix(List<Slot> slots, int gpus, boolean nvlink, boolean numbered) {
    IntFunction<String> label = i -> i < gpus ? "GPU" + i : "NIC" + (i - gpus);
    StringBuilder text =
        new StringBuilder(
            IntStream.range(0, slots.size())
                .mapToObj(label)
                .collect(joining(" ", "", " NUMA Affinity\n")));
    for (int a = 0; a < slots.size(); a++) {
      text.append(label.apply(a));
      for (int b = 0; b < slots.size(); b++) {
        text.append(' ')
            .append(
                a == b
                    ? "X"
                    : nvlink && a / 2 == b / 2 && Math.max(a, b) < gpus
                        ? "NV2"
                        : slots.get(a).to(slots.get(b)));
      }
      text.append(a >= gpus ? "" : numbered ? " " + slots.get(a).node() : " N/A").append('\n');
    }
    return text.toString();
  }

  @Property(seed = "14", tries = 600)
  void theClassesOfTheGraphEqualTheMatrix(
      @ForAll("trees") List<Slot> slots,
      @ForAll int split,
      @ForAll boolean nvlink,
      @ForAll boolean numbered)
      throws InputException {
    Topology node =
        TopologyReader.parse(
            matrix(slots, 1 + Math.floorMod(split, slots.size()), nvlink, numbered));
    Routes routes = Routes.of(node);
    Function<DeviceId, Device> device =
        id -> id instanceof GpuId gpu ? node.gpu(gpu) : node.nic((NicId) id);

    assertThat(node.paths())
        .filteredOn(path -> !path.pathClass().isFabric())
        .allSatisfy(
            path ->
                assertThat(routes.classOf(device.apply(path.a()), device.apply(path.b())))
                    .isEqualTo(path.pathClass()));
    assertThat(node.diagnostics()).isEmpty();
    assertThat(TopologyJson.read(Source.of("stored", TopologyJson.write(node)))).isEqualTo(node);
  }

  @Test
  void aDgx1HasFourInferredSwitchesUnderTwoHostBridges() {
    Topology node = Fixtures.matrix("dgx1-v100");

    assertThat(node.graph().vertexSet())
        .filteredOn(Junction::isInferred)
        .map(Vertex::toString)
        .containsExactlyInAnyOrder(
            "HOST?0", "HOST?1", "SWITCH?0", "SWITCH?1", "SWITCH?2", "SWITCH?3");
    assertThat(Routes.of(node).outermost(new GpuId(1)))
        .isEqualTo(Routes.of(node).outermost(new NicId(0)))
        .isNotEqualTo(Routes.of(node).outermost(new NicId(1)));
  }

  @Test
  void aMatrixThatNoTreeExplainsKeepsItsCellsAndSaysSo() throws InputException {
    Topology node =
        TopologyReader.parse("GPU0 GPU1 GPU2\nGPU0 X PIX PHB\nGPU1 PIX X PIX\nGPU2 PHB PIX X\n");

    assertThat(node.paths()).map(DevicePath::label).containsExactly("PIX", "PHB", "PIX");
    assertThat(node.diagnostics())
        .map(Diagnostic::kind)
        .containsExactly(Diagnostic.Kind.UNEXPLAINED_PATHS);
    assertThat(node.toBuilder().build()).isEqualTo(node);
  }
}
