package io.topoplan.plan;

import static java.util.stream.Collectors.joining;

import io.topoplan.Fixtures;
import io.topoplan.model.CpuKind;
import io.topoplan.model.Port;
import io.topoplan.model.Topology;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assertions;

/** Makes nodes for tests of bandwidth, from a rule for the cells of their matrix. */
final class Nodes {
  private Nodes() {}

  /**
   * Returns a node whose first half is on NUMA node 0. NIC i is beside GPU {@code i * gpus / nics}.
   */
  static Topology of(
      int gpus, int nics, BiFunction<Integer, Integer, String> betweenGpus, int gpusOnSwitch) {
    IntFunction<String> label = device -> device < gpus ? "GPU" + device : "NIC" + (device - gpus);
    IntUnaryOperator place = device -> device < gpus ? device : (device - gpus) * gpus / nics;
    StringBuilder text =
        new StringBuilder(
            IntStream.range(0, gpus + nics)
                .mapToObj(label)
                .collect(joining(" ", "", " CPU Affinity NUMA Affinity\n")));
    for (int a = 0; a < gpus + nics; a++) {
      text.append(label.apply(a));
      int numa = 2 * place.applyAsInt(a) / gpus;
      for (int b = 0; b < gpus + nics; b++) {
        String link = a == b ? "X" : Math.max(a, b) < gpus ? betweenGpus.apply(a, b) : null;
        String pcie =
            place.applyAsInt(a) / gpusOnSwitch == place.applyAsInt(b) / gpusOnSwitch
                ? "PIX"
                : numa == 2 * place.applyAsInt(b) / gpus ? "NODE" : "SYS";
        text.append(' ').append(link == null ? pcie : link);
      }
      text.append(a < gpus ? " " + numa * 64 + "-" + (numa * 64 + 63) + " " + numa + "\n" : "\n");
    }
    return Assertions.assertDoesNotThrow(() -> Fixtures.parse(text.toString()));
  }

  /** Returns eight GPUs behind NVSwitch, each with so many NVLinks and a NIC of its own. */
  static Topology hgx(int nvlinks) {
    return of(8, 8, (a, b) -> "NV" + nvlinks, 1);
  }

  /** Returns the node with what a matrix does not tell. */
  static Topology with(Topology node, String model, CpuKind cpu, double nicGigabits) {
    return node.toBuilder()
        .gpus(node.gpus().stream().map(gpu -> gpu.toBuilder().model(model).build()).toList())
        .cpus(node.cpus().toBuilder().kind(cpu).build())
        .nics(
            node.nics().stream()
                .map(
                    nic ->
                        nic.toBuilder()
                            .ports(
                                List.of(
                                    Port.of(
                                        nic.label(),
                                        1,
                                        Optional.empty(),
                                        Optional.of(true),
                                        Optional.of(nicGigabits))))
                            .build())
                .toList())
        .build();
  }
}
