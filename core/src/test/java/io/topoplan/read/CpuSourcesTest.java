package io.topoplan.read;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.model.Assumption;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import io.topoplan.model.NumaNode;
import io.topoplan.model.Topology;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class CpuSourcesTest {
  private static final String MATRIX =
      "GPU0 GPU1 CPU Affinity NUMA Affinity\nGPU0 X SYS 0,2 0\nGPU1 SYS X 1,3 1\n";
  private static final String PLAIN =
      """
      Architecture:        x86_64
      CPU(s):              8
        On-line CPU(s) list: 0-7
      Thread(s) per core:  2
      Core(s) per socket:  2
      Socket(s):           2
      NUMA node(s):        2
      NUMA node0 CPU(s):   0,2,4,6
      NUMA node1 CPU(s):   1,3,5,7
      """;
  private static final String NUMACTL =
      """
      available: 3 nodes (0-1,8)
      node 0 cpus: 0 2 4 6
      node 0 size: 1024 MB
      node 0 free: 10 MB
      node 1 cpus: 1 3 5 7
      node 1 size: 2048 MB
      node 8 cpus:
      node 8 size: 512 MB
      node distances:
      node   0   1   8
        0:  10  21  80
        1:  21  10  40
        8:  80  40  10
      """;

  /** Formats a row for each CPU from its number, core and socket. */
  private static String rows(String format, String separator) {
    return IntStream.range(0, 8)
        .mapToObj(cpu -> String.format(Locale.ROOT, format, cpu, cpu % 4, cpu % 2))
        .collect(joining(separator));
  }

  private static final String PARSABLE =
      "# CPU,Core,Socket,Node,,L1d,L1i,L2,L3\n"
          + rows("%1$d,%2$d,%3$d,%3$d,,%2$d,%2$d,%2$d,%3$d", "\n")
          + "\n";

  static Stream<String> lscpuForms() {
    String fields =
        PLAIN
            .lines()
            .map(
                line ->
                    line.strip()
                        .replaceFirst("(.*:) +(.*)", "{\"field\": \"$1\", \"data\": \"$2\"}"))
            .collect(joining(",\n"));
    return Stream.of(
        PLAIN,
        PLAIN.replace("1,3,5,7", "1,3,\n     5,7"),
        PARSABLE,
        PARSABLE.substring(PARSABLE.indexOf('\n') + 1),
        "CPU NODE SOCKET CORE L1d:L1i:L2:L3 ONLINE MAXMHZ\n"
            + rows(" %1$d %3$d %3$d %2$d %2$d:%2$d:%2$d:%3$d yes 3200,0000", "\n")
            + "\n  8 - - - - no -\n",
        "{\"lscpu\": [" + fields + "]}",
        "{\"lscpu\": [{\"field\": \"Vendor ID:\", \"data\": null, \"children\": ["
            + fields
            + "]}]}",
        "{\"cpus\": ["
            + rows(
                "{\"cpu\": %1$d, \"node\": %3$d, \"socket\": %3$d, \"core\": %2$d, \"online\":"
                    + " true}",
                ",")
            + "]}");
  }

  @ParameterizedTest
  @MethodSource("lscpuForms")
  void everyFormOfLscpuWidensAGpuToItsWholeNode(String lscpu) throws InputException {
    Topology node = Fixtures.parse(MATRIX, lscpu);

    assertThat(node.gpus())
        .map(gpu -> gpu.cpus().orElseThrow() + " " + gpu.cpusComplete())
        .containsExactly("0,2,4,6 true", "1,3,5,7 true");
    assertThat(node.cpus().cores()).hasToString("[0,4, 1,5, 2,6, 3,7]");
    assertThat(node.cpus().packages()).hasToString("[0,2,4,6, 1,3,5,7]");
  }

  @Test
  void siblingsAreAssumedFromASummaryAndReadFromATable() throws InputException {
    assertThat(Fixtures.parse(PLAIN).assumptionsAbout(Assumption.Fact.SMT_SIBLINGS)).hasSize(1);
    assertThat(Fixtures.parse(PLAIN, PARSABLE).assumptionsAbout(Assumption.Fact.SMT_SIBLINGS))
        .isEmpty();
  }

  @Test
  void numactlGivesMemoryDistancesAndNodesWithoutCpus() throws InputException {
    Topology node = Fixtures.parse(NUMACTL, MATRIX);

    assertThat(node.numaNodes().get(2))
        .isEqualTo(
            NumaNode.of(
                new NumaId(8),
                Optional.of(CpuSet.empty()),
                Optional.of(512L << 20),
                Map.of(new NumaId(0), 80, new NumaId(1), 40, new NumaId(8), 10)));
    assertThat(node.gpus().get(1).cpus()).contains(CpuSet.of(1, 3, 5, 7));
  }

  @Test
  void aWrappedListOfNumactlIsJoined() throws InputException {
    assertThat(Fixtures.parse(NUMACTL.replace("2 4 6", "2\n4 6")))
        .isEqualTo(Fixtures.parse(NUMACTL));
  }

  @Test
  void oneReportMayHoldSeveralCommands() throws InputException {
    assertThat(Fixtures.parse("CPU:\n" + PLAIN + "\nGPU Topology:\n" + MATRIX + NUMACTL))
        .isEqualTo(Fixtures.parse(NUMACTL, MATRIX, PLAIN));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "0-2,8-10|[0,8, 1,9, 2,10]",
        "4-6,12-13|[4,12, 5,13, 6]",
        "0-63|[]",
        "0,2,4,6|[]",
        "0-1,8-9,16-17|[]"
      })
  void twoRangesPairByOffsetAndNothingElseDoes(String list, String cores) throws InputException {
    Topology node = Fixtures.parse("GPU0 CPU Affinity\nGPU0 X " + list + "\n");

    assertThat(node.cpus().cores()).hasToString(cores);
    assertThat(node.assumptionsAbout(Assumption.Fact.SMT_SIBLINGS))
        .map(Assumption::settledBy)
        .containsExactly("lscpu -p");
  }

  static Stream<Arguments> strangers() {
    return Stream.of(
        Arguments.of(
            MATRIX.replace("1,3 1", "1,9 1"),
            PLAIN,
            "a.txt:3: this GPU is near CPUs 1,9, but b.txt:1 has CPUs 0-7"),
        Arguments.of(
            MATRIX.replace("0,2 0", "0,5 0"),
            PLAIN,
            "a.txt:2: CPUs 5 are on NUMA node 0, but b.txt:1 has them on node 1"),
        Arguments.of(
            MATRIX.replace("1,3 1", "N/A 3"),
            PLAIN,
            "a.txt:3: a GPU is on NUMA node 3, but b.txt:1 has no such node"),
        Arguments.of(
            MATRIX,
            MATRIX.replace("SYS", "NV2"),
            "b.txt:3: the path from GPU0 to GPU1 is NV2, but a.txt:1 has SYS"),
        Arguments.of(
            MATRIX,
            "GPU0 CPU Affinity\nGPU0 X 0,2\n",
            "b.txt:1: the GPUs are 0, but a.txt:1 has GPUs 0-1"),
        Arguments.of(
            PARSABLE,
            NUMACTL.replace("5 7", "5 7 9"),
            "b.txt:1: the CPUs are 0-7,9, but a.txt:1 has CPUs 0-7"),
        Arguments.of(
            PARSABLE,
            PLAIN.replace("core:  2", "core:  1").replace("socket:  2", "socket:  4"),
            "b.txt:1: the number of threads per core is 1, but a.txt:1 has 2"));
  }

  @ParameterizedTest(name = "{2}")
  @MethodSource("strangers")
  void twoMachinesAreRefusedWithTheFactTheyDisagreeOn(String one, String other, String message) {
    assertThatThrownBy(() -> Fixtures.parse(one, other))
        .hasMessage(message + "; these cannot be the same machine");
  }

  static Stream<Arguments> damage() {
    return Stream.of(
        Arguments.of(
            PLAIN.substring(0, PLAIN.indexOf("NUMA node1")),
            "a.txt:8: lscpu counts 2 NUMA nodes, but lists 1"),
        Arguments.of(PLAIN.replace("1,3,5,7", "1,3"), "a.txt:9: CPUs 5,7 are on no NUMA node"),
        Arguments.of(
            PLAIN.replace("1,3,5,7", "0,1,3,5,7"),
            "a.txt:8: CPUs 0 are on NUMA node 0 and on node 1"),
        Arguments.of(
            PLAIN.replace("list: 0-7", "list: 0-9"), "a.txt:2: lscpu counts 8 CPUs, but lists 10"),
        Arguments.of(PARSABLE + "8,4", "a.txt:10: the row has 2 values"),
        Arguments.of(PARSABLE + "7,3,1,1,,3,3,3,1", "a.txt:10: CPU 7 has two rows"),
        Arguments.of(
            NUMACTL.substring(0, NUMACTL.indexOf("node 8")), "a.txt:6: numactl counts 3 nodes"),
        Arguments.of("{\"lscpu\": [\n{\"field\":", "a.txt:2: is not valid JSON"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("damage")
  void damageIsRefusedWithItsLineAndCause(String text, String message) {
    assertThatThrownBy(() -> Fixtures.parse(text)).hasMessageStartingWith(message);
  }
}
