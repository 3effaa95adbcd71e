package io.topoplan.bench;

import io.topoplan.model.GpuId;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Matrices that YARN can read too: no NIC, and no more than NV9. */
final class Matrices {
  private static final List<String> CUBE_MESH =
      List.of(
          "X1122...",
          "1X21.2..",
          "12X2..1.",
          "212X...1",
          "2...X112",
          ".2..1X21",
          "..1.12X2",
          "...1212X");

  private Matrices() {}

  /** Returns dgx1, a cube mesh; pcie16, a PCIe tree; or cube16, two cube meshes on that tree. */
  static String of(String name) {
    int gpus = name.equals("dgx1") ? 8 : 16;
    StringBuilder text = new StringBuilder();
    IntStream.range(0, gpus).forEach(gpu -> text.append("\tGPU").append(gpu));
    text.append("\tCPU Affinity\n");
    for (int a = 0; a < gpus; a++) {
      text.append("GPU").append(a);
      for (int b = 0; b < gpus; b++) {
        text.append('\t').append(cell(name, a, b));
      }
      text.append(a < gpus / 2 ? "\t0-19,40-59\n" : "\t20-39,60-79\n");
    }
    return text.toString();
  }

  private static String cell(String name, int a, int b) {
    char links = name.equals("pcie16") || a / 8 != b / 8 ? '.' : CUBE_MESH.get(a % 8).charAt(b % 8);
    if (a == b || links != '.') {
      return a == b ? " X " : "NV" + links;
    }
    return name.equals("dgx1") || a / 8 != b / 8
        ? "SYS"
        : a / 2 == b / 2 ? "PIX" : a / 4 == b / 4 ? "PXB" : "NODE";
  }

  /**
   * Returns distinct sets with more than {@code count} GPUs, in which each is free by a coin's
   * toss.
   */
  static List<List<GpuId>> freeSets(int gpus, int count, int sets) {
    Random random = new Random(1);
    return Stream.generate(
            () ->
                GpuId.listOf(
                    IntStream.range(0, gpus).filter(gpu -> random.nextBoolean()).toArray()))
        .limit(100_000)
        .filter(free -> free.size() > count)
        .distinct()
        .limit(sets)
        .toList();
  }
}
