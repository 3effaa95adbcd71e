package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.model.CpuSet;
import io.topoplan.model.Topology;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Refusal;
import io.topoplan.read.TopologyReader;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** {@code hwloc-distrib} judges how ranks without GPUs are spread over real machines. */
@Tag("corpus")
@Tag("native")
class CpuSpreadIT {
  static List<Path> machines() throws IOException {
    try (Stream<Path> files = Files.list(Path.of(System.getProperty("topoplan.corpus"), "hwloc"))) {
      return files.filter(file -> file.toString().endsWith(".xml")).sorted().toList();
    }
  }

  /** Returns how many of these groups the ranks touch, counting each once for each rank. */
  private static long spanned(List<CpuSet> ranks, List<CpuSet> groups) {
    return ranks.stream().mapToLong(rank -> groups.stream().filter(rank::intersects).count()).sum();
  }

  private static CpuSet ofMask(String mask) {
    BitSet bits = new BitSet();
    BigInteger number = new BigInteger(mask.substring(2), 16);
    IntStream.range(0, number.bitLength()).filter(number::testBit).forEach(bits::set);
    return CpuSet.of(bits.stream().toArray());
  }

  /** hwloc 2 refuses the version 3 of its format, though it can read what we need of it. */
  private static Path forInstalledHwloc(Path xml, Path folder) throws IOException {
    return Files.writeString(
        folder.resolve("machine.xml"),
        Files.readString(xml).replace("<topology version=\"3.0\">", "<topology version=\"2.0\">"));
  }

  @ParameterizedTest
  @MethodSource("machines")
  void ranksSpanNoMoreNumaNodesAndCachesThanHwlocGivesThem(Path xml, @TempDir Path folder)
      throws Exception {
    Topology node = TopologyReader.read(xml);
    List<CpuSet> numaNodes =
        node.numaNodes().stream().flatMap(numa -> numa.cpus().stream()).toList();
    long cores =
        Planner.of(node).plan(PlanRequest.builder().gpusPerRank(0).ranks(1_000_000).build())
                instanceof Refusal refusal
            ? refusal.available()
            : 0;
    assertThat(cores).isPositive();

    for (int ranks : List.of(1, 2, 3, 4, 6, 7, 8, 12, 16, 24, 32, 48)) {
      if (ranks > cores) {
        continue;
      }
      Run hwloc =
          Shell.run(
              folder,
              Map.of("HWLOC_HIDE_ERRORS", "2"),
              "hwloc-distrib",
              "-i",
              forInstalledHwloc(xml, folder).toString(),
              "--taskset",
              String.valueOf(ranks));
      assertThat(hwloc.status()).as(hwloc.out()).isZero();
      List<CpuSet> theirs =
          hwloc
              .out()
              .lines()
              .filter(line -> line.startsWith("0x"))
              .map(CpuSpreadIT::ofMask)
              .toList();
      List<CpuSet> ours =
          Planner.of(node)
              .plan(PlanRequest.builder().gpusPerRank(0).ranks(ranks).build())
              .planOrThrow()
              .ranks()
              .stream()
              .map(rank -> rank.cpus().orElseThrow())
              .toList();

      assertThat(theirs).hasSize(ranks);
      for (List<CpuSet> groups : List.of(numaNodes, node.cpus().l3Caches())) {
        assertThat(spanned(ours, groups))
            .as("%s against %s", ours, theirs)
            .isLessThanOrEqualTo(spanned(theirs, groups));
      }
    }
  }
}
