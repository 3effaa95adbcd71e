package io.topoplan.input;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.topoplan.read.TopologyReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.apache.commons.compress.compressors.CompressorStreamFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class SourceTest {
  private static byte[] compressed(String format, String text) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream stream =
        new CompressorStreamFactory().createCompressorOutputStream(format, bytes)) {
      stream.write(text.getBytes(UTF_8));
    }
    return bytes.toByteArray();
  }

  private static String asDockerLog(String text) {
    return text.lines()
        .map(
            line ->
                new ObjectMapper()
                        .createObjectNode()
                        .put("log", line + "\n")
                        .put("stream", "stdout")
                    + "\n")
        .collect(joining());
  }

  @ParameterizedTest
  @EnumSource
  void everyReaderTakesEveryWayOfSaving(TextSample sample) throws Exception {
    String text = sample.text;
    List<byte[]> forms =
        List.of(
            compressed("gz", text),
            compressed("bzip2", text),
            compressed("xz", text),
            ("\ufeff" + text.replace("\n", "\r\n")).getBytes(StandardCharsets.UTF_16LE),
            text.getBytes(StandardCharsets.UTF_16),
            ("\ufeff" + text.replace(' ', '\u00a0')).getBytes(UTF_8),
            text.replace('\n', '\r').getBytes(UTF_8),
            text.replaceAll("(?m)^(.+)$", "\033[1;32m$1\033[0m\033[K\u200b").getBytes(UTF_8),
            asDockerLog(text).getBytes(UTF_8));

    for (byte[] form : forms) {
      assertThat(sample.reader.read(Source.read("input", new ByteArrayInputStream(form))))
          .as("form %s", forms.indexOf(form))
          .isEqualTo(sample.read(text));
    }
  }

  @Test
  void keysAreNotTakenForPrefixes() throws InputException {
    String text =
        "Architecture: x86_64\n"
            + "Model: 85\n"
            + "node 0 1\n"
            + "0: 10 21\n"
            + "1: 21 10\n"
            + "NIC0: mlx5_0\n"
            + "NIC1: mlx5_1\n";
    assertThat(Source.of("a", text).text()).isEqualTo(text);
  }

  @Test
  void hostsThatSayTheSameAreOneAndHostsThatDifferAreRefused() throws InputException {
    String interleaved = "n1: # CPU,Core\nn2: # CPU,Core\nn1: 0,0\nn2: 0,0\nn2: 1,%s\nn1: 1,1\n";

    assertThat(TopologyReader.parse(interleaved.formatted(1)).cpus().cores()).hasSize(2);
    assertThatThrownBy(() -> TopologyReader.parse(interleaved.formatted(0)))
        .hasMessageStartingWith(
            "text:2: has the output of several hosts or tasks, and 'n2' differs from 'n1'");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {"n1: |n2: ", "[pod/a/main] |[pod/b/main] ", "[1,0]<stdout>:|[1,1]<stdout>:"},
      ignoreLeadingAndTrailingWhitespace = false)
  void aHostThatPrintedOnlyAnErrorIsNotDropped(String first, String second) {
    String text =
        TextSample.QUERY.text.replaceAll("(?m)^(?=.)", first) + second + "No devices were found\n";

    assertThatThrownBy(() -> TopologyReader.parse(text))
        .hasMessageStartingWith("text:5: has the output of several hosts");
  }

  @Test
  void aLabelledLogBesideAMatrixIsNoSecondHost() throws InputException {
    assertThat(TopologyReader.parse("0: a\n0: b\n1: c\n1: d\n" + TextSample.MATRIX.text).gpus())
        .hasSize(8);
  }

  @Test
  void anotherCompressionIsNamedAndUnpackedSizeIsLimited() throws IOException {
    byte[] zstd = {0x28, (byte) 0xb5, 0x2f, (byte) 0xfd, 0, 0, 0, 0, 0, 0, 0, 0};
    byte[] bomb = compressed("gz", " ".repeat(17 << 20));

    assertThatThrownBy(() -> Source.read("a", new ByteArrayInputStream(zstd)).text())
        .hasMessageContaining("compressed with zstd");
    assertThatThrownBy(() -> Source.read("a", new ByteArrayInputStream(bomb)).text())
        .hasMessageContaining("limit of 16 MiB");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Command=(null)\n"
            + "   SubmitLine=sbatch --wrap cat\n"
            + "JobId=9 JobName=x\n"
            + "   UserId=u(1) GroupId=g(1)\n"
            + "   WorkDir=/",
        "Command=/bin/a\n   Comment=was Nodes=n1 CPU_IDs=0-3 Mem=0 GRES=gpu:1(IDX:7) TresBind=none",
        "Command=(null)\n"
            + "   SubmitLine=sbatch --wrap set -e\n"
            + "jobid=$SLURM_JOB_ID\n"
            + "NodeName=$(hostname)\n\n"
            + "JobId=9 JobName=x\n"
            + "   WorkDir=/",
        "Command=(null)\n"
            + "   SubmitLine=sbatch --wrap echo\n"
            + "NodeName=n9 CoresPerSocket=4\n"
            + "     Nodes=n1 CPU_IDs=9 Mem=0 GRES=\n"
            + "   WorkDir=/"
      })
  void aJobsOwnTextIsNeverAFieldOfScontrol(String fields) throws InputException {
    String text =
        TextSample.SCONTROL
            .text
            .replace("Command=/bin/a", fields)
            .replace(
                "JobName=b",
                "JobName=Nodes=n2 CPU_IDs=1 Mem=0 GRES=gpu:1(IDX:3) TresPerTask=gres/gpu:1");
    String oneLine = text.replace("\n   ", " ");

    for (String form : List.of(text, oneLine.replace(" TresBind=none", ""))) {
      assertThat(TextSample.SCONTROL.read(form))
          .isEqualTo(List.of("2 jobs, 0 nodes", "1 n1 0-1 TresPerTask=gres/gpu:1", "2 n1 5 "));
    }
  }

  @Test
  void aJobWhoseFirstLineAnotherProgramRanIntoIsKept() throws InputException {
    assertThat(
            TextSample.SCONTROL.read(TextSample.SCONTROL.text.replace("JobId=2", "WARN xJobId=2")))
        .isEqualTo(TextSample.SCONTROL.read(TextSample.SCONTROL.text));
  }

  @Test
  void aDamagedAllocationIsRefusedWithItsLine() {
    assertThatThrownBy(
            () ->
                TextSample.SCONTROL.read(
                    TextSample.SCONTROL.text.replace("CPU_IDs=4-7 Mem=0", "CPU_IDs=4-7")))
        .hasMessageStartingWith("input:13: expected Nodes=, CPU_IDs=");
  }
}
