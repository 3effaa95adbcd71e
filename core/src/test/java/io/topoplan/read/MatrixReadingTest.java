package io.topoplan.read;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Assumption;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.NumaId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Topology;
import java.io.ByteArrayInputStream;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class MatrixReadingTest {
  private static final String DGX1 = Fixtures.text(Fixtures.matrixFile("dgx1-v100"));

  private static Arguments spelling(String name, UnaryOperator<String> change) {
    return Arguments.of(name, change.apply(DGX1));
  }

  private static String markdown(String text) {
    return text.lines()
        .map(
            line ->
                line.contains("\t")
                    ? "| " + line.replace("\t\t", "\t").replace("\t", " | ") + " |"
                    : line)
        .collect(joining("\n"))
        .replaceFirst("\n", "\n|---|:--:|\n");
  }

  static Stream<Arguments> spellings() {
    return Stream.of(
        spelling("single blanks", text -> text.replaceAll("[ \t]+", " ")),
        spelling("no-break spaces", text -> text.replace("\t", "\u00a0\u00a0")),
        spelling("CRLF", text -> text.replace("\n", "\r\n")),
        spelling("double spacing", text -> text.replace("\n", "\n\n")),
        spelling("byte order mark", text -> "\ufeff" + text),
        spelling("lower case", text -> text.toLowerCase(Locale.ROOT)),
        spelling(
            "escapes",
            text -> text.replaceFirst("GPU0", "\033[4mGPU0").replace("ID\n", "ID\033[0m\n")),
        spelling(
            "escape remains",
            text -> text.replaceFirst("GPU0", "[4mGPU0").replace("ID\n", "ID^[[0m\n")),
        spelling("old labels", text -> text.replace("SYS", "SOC").replace("PIX", "PSB")),
        spelling(
            "glued cells",
            text -> text.replace("SYS\tSYS", "SYSSYS").replace("PIX\tPHB", "PIXPHB")),
        spelling(
            "glued header",
            text ->
                text.lines().findFirst().orElseThrow().replace("\t", "")
                    + text.substring(text.indexOf('\n'))),
        spelling(
            "wrapped header",
            text -> text.replaceFirst("\tNIC2", "\nNIC2").replace("GPU NUMA", "GPU\nNUMA")),
        spelling(
            "header wrapped in a word", text -> text.replace("NUMA Affinity", "NUMA Aff\ninity")),
        spelling("wrapped rows", text -> text.replace("\t0-19", "\n0-19")),
        spelling("rows wrapped in a list", text -> text.replace("40-59", "40-\n59")),
        spelling("Markdown", MatrixReadingTest::markdown),
        spelling("quoted", text -> text.replaceAll("(?m)^", "> > ")),
        spelling("commented out", text -> text.replaceAll("(?m)^", "# ")),
        spelling("pdsh", text -> text.replaceAll("(?m)^", "gpu01: ")),
        spelling(
            "prompt above", text -> "me@gpu01:~$ nvidia-smi topo -m\n" + text + "me@gpu01:~$ "),
        spelling("prompt in front", text -> "$ nvidia-smi topo -m " + text),
        spelling(
            "bug report",
            text -> "GPU0 is slow.\n\n```\n" + text + "```\nthe SYS links are bad, GPU1 x 2 too\n"),
        spelling("pasted twice", text -> text + "\n" + text));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("spellings")
  void everySpellingGivesTheSameNode(String name, String text) throws InputException {
    assertThat(Fixtures.parse(text)).isEqualTo(Fixtures.parse(DGX1));
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-16", "x-UTF-16LE-BOM", "UTF-16LE", "UTF-16BE"})
  void readsUtf16(String charset) throws InputException {
    Source source =
        Source.read("a.txt", new ByteArrayInputStream(DGX1.getBytes(Charset.forName(charset))));

    assertThat(TopologyReader.read(List.of(source))).isEqualTo(Fixtures.parse(DGX1));
  }

  static Stream<Arguments> damage() {
    return Stream.of(
        Arguments.of(" \n", "a.txt:1: is empty"),
        Arguments.of("\177ELF\2\1\0\0", "a.txt:1: holds no topology"),
        Arguments.of("hello\n", "a.txt:1: holds no topology"),
        Arguments.of(
            DGX1.substring(0, DGX1.indexOf("\nGPU5")),
            "a.txt:6: the text ends here, but the header goes on to GPU5"),
        Arguments.of(
            DGX1.substring(0, DGX1.indexOf("\nGPU0")),
            "a.txt:1: the header of a matrix is not followed"),
        Arguments.of(
            DGX1.substring(DGX1.indexOf("\nGPU0") + 1), "a.txt:1: the matrix has no header"),
        Arguments.of(
            DGX1.replaceFirst("GPU2\tNV1", "GPU2\tNV2"),
            "a.txt:4: the matrix is asymmetric: GPU2 to GPU0 is NV2"),
        Arguments.of(
            DGX1.replaceFirst("GPU2\tNV1\tNV2", "GPU2\tNV1\tWAT"),
            "a.txt:4: GPU2 has the unknown cell 'WAT'"),
        Arguments.of(DGX1.replaceFirst("GPU2\tNV1", "GPU2"), "a.txt:4: GPU2 has 11 cells"),
        Arguments.of(DGX1.replaceFirst("\nGPU3.*", ""), "a.txt:5: the header has GPU3 next"),
        Arguments.of(DGX1.replaceFirst("\tNIC3", ""), "a.txt:13: NIC3 has a row but no column"),
        Arguments.of(
            DGX1.replaceFirst("20-39,60", "0-39,60"),
            "a.txt:6: CPUs 0-19 are on NUMA node 1 here, but on node 0"),
        Arguments.of(
            DGX1.replaceFirst("0-19,40-59", "0-2000000000"),
            "a.txt:2: CPU Affinity of GPU0: 2000000000 is above the limit"),
        Arguments.of(
            DGX1.replace("NIC3: mlx5_3", "NIC3: mlx5_2"),
            "a.txt:20: the NIC Legend has mlx5_2 twice"),
        Arguments.of(
            "GPU0 GPU1 CPU Affinity\nGPU0 X PHB 0-19,40-59\nGPU1 PHB X 0-19,40",
            "a.txt:3: the text ends inside the row of GPU1"),
        Arguments.of(
            "GPU0 GPU1 CPU Affinity NUMA Affinity\nGPU0 X SYS 0-7 0\nGPU1 SYS X 8-15\n",
            "a.txt:3: GPU1 lacks values"),
        Arguments.of(
            "GPU0 GPU1\nGPU0 X PHB\nGPU1 X PHB\n",
            "a.txt:3: GPU1 must have an X in its own column"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("damage")
  void damageIsRefusedWithItsLineAndCause(String text, String message) {
    assertThatThrownBy(() -> Fixtures.parse(text))
        .isInstanceOf(InputException.class)
        .hasMessageStartingWith(message);
  }

  @Test
  void aTextCutAnywhereInTheTableIsRefused() {
    int end = DGX1.indexOf("\n\nNIC Legend") - " X ".length();
    for (int length = 0; length < end; length++) {
      String cut = DGX1.substring(0, length);
      assertThatThrownBy(() -> Fixtures.parse(cut)).as(cut).isInstanceOf(InputException.class);
    }
  }

  @Test
  void aBlankCpuCellDoesNotTurnTheNodeIntoACpu() throws InputException {
    Gpu gpu =
        Fixtures.parse("GPU0 CPU Affinity NUMA Affinity GPU NUMA ID\nGPU0 X  3  N/A\n")
            .gpus()
            .get(0);

    assertThat(gpu.cpus()).isEmpty();
    assertThat(gpu.numaNode()).contains(new NumaId(3));
  }

  @Test
  void onGraceOnlyTheFirstNodeHasCpus() throws InputException {
    Gpu gpu =
        Fixtures.parse("GPU0 CPU Affinity NUMA Affinity GPU NUMA ID\nGPU0 X 72-143 1,19-25 18\n")
            .gpus()
            .get(0);

    assertThat(gpu.numaNode()).contains(new NumaId(1));
    assertThat(gpu.memoryNode()).contains(new NumaId(18));
  }

  @Test
  void withoutTheLegendNoNameIsGuessed() throws InputException {
    Topology node = Fixtures.parse(DGX1.substring(0, DGX1.indexOf("NIC Legend")));

    assertThat(node.nics()).hasSize(4).allMatch(nic -> nic.name().isEmpty());
    assertThat(node.assumptionsAbout(Assumption.Fact.NIC_NAMES)).hasSize(1);
  }

  @Test
  void aNicIsOnTheNodeOfItsNearestGpus() {
    assertThat(Fixtures.matrix("dgx-a100").nics())
        .map(nic -> nic.numaNode().orElseThrow().index())
        .containsExactly(3, 3, 1, 1, 7, 7, 5, 5);
  }

  @Test
  void aPcieOnlyMatrixCompletesTheFullOneAndDoesNotDenyNvlink() throws InputException {
    String pcieOnly =
        "GPU0 GPU1 CPU Affinity\nGPU0 X PXB 0-7\nGPU1 PXB X 0-7\nLegend:\nNODE = Connection\n";

    DevicePath path =
        Fixtures.parse(pcieOnly, "GPU0 GPU1 CPU Affinity\nGPU0 X NV4 0-7\nGPU1 NV4 X 0-7\n")
            .paths()
            .get(0);

    assertThat(path.label()).isEqualTo("NV4");
    assertThat(path.pcieClass()).contains(PathClass.PXB);
    assertThat(Fixtures.parse(pcieOnly).assumptionsAbout(Assumption.Fact.FABRIC)).hasSize(1);
  }

  @Test
  void aNumaNodeTypedAfterTheCellsIsRead() throws InputException {
    assertThat(Fixtures.parse("GPU0 GPU1\nGPU0 X SYS NUMA 0\nGPU1 SYS X NUMA 1\n").gpus())
        .map(gpu -> gpu.numaNode().orElseThrow().index())
        .containsExactly(0, 1);
  }
}
