package io.topoplan.audit;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LogReadingTest {
  private static final String STARVED =
      "node-a:7:9 [0] NCCL INFO Setting affinity for GPU 0 to 01,00000000,00000000,00000001";

  private static List<String> rules(InputStream log) throws InputException {
    return Audit.create().ncclLog("log", log).run().findings().stream().map(Finding::rule).toList();
  }

  private static byte[] gzipped(String text) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (GZIPOutputStream gzip = new GZIPOutputStream(bytes)) {
      gzip.write(text.getBytes(UTF_8));
    }
    return bytes.toByteArray();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "[1,3]<stdout>:%s",
        "{\"log\":\"%s\\n\",\"stream\":\"stdout\"}",
        "3: %s  \r\n",
        "\033[36m(Worker pid=1)\033[0m %s",
        "[2026-03-18 11:13:09] [default0]:%s",
        " 50%%|###\r%s",
        "%snode-a:8:8 [1] NCCL INFO Connected all rings"
      })
  void aRecordIsFoundWhereverItStands(String line) throws InputException {
    assertThat(
            rules(
                Source.of("log", "node-a:8:8 [1] NCCL INFO Bootstrap\n" + line.formatted(STARVED))
                    .open()))
        .containsExactly("rank-cpu-starved");
  }

  @Test
  void aLogMayBeGzippedCutShortOrUtf16() throws Exception {
    byte[] whole = gzipped((STARVED + "\n").repeat(5_000));
    assertThat(rules(new ByteArrayInputStream(whole))).containsExactly("rank-cpu-starved");
    assertThat(rules(new ByteArrayInputStream(whole, 0, whole.length - 20)))
        .containsExactly("rank-cpu-starved");
    assertThat(rules(new ByteArrayInputStream(STARVED.getBytes(UTF_16))))
        .containsExactly("rank-cpu-starved");
  }

  @ParameterizedTest
  @CsvSource({
    "2.26.2, 55, ''",
    "2.27.3, 55, rank-cpu-starved",
    "'', 55, ''",
    "2.18.3, 0c, rank-cpu-starved",
    "'', 0-7, ''"
  })
  void theVersionTellsAMaskFromAList(String version, String affinity, String rule)
      throws InputException {
    String log =
        "NCCL version "
            + version
            + "\na:1:1 [0] NCCL INFO Setting affinity for GPU 0 to "
            + affinity;
    assertThat(String.join("", rules(Source.of("log", log).open()))).isEqualTo(rule);
  }

  @Test
  void eachRunInAFileIsJudgedByItself() throws InputException {
    String run =
        """
        a:1:1 [0] NCCL INFO NCCL version %s
        a:1:1 [0] NCCL INFO Bootstrap : Using ib0:10.0.0.1<0>
        a:1:1 [0] NCCL INFO Using network %s
        a:1:1 [0] NCCL INFO comm 0x1 rank 0 nRanks 16 nNodes %s
        a:1:1 [0] NCCL INFO Setting affinity for GPU 0 to %s
        """;
    String good = run.formatted("2.27.3", "IB", 2, "0-15");
    assertThat(rules(Source.of("log", good + run.formatted("2.21.5", "Socket", 1, "5555")).open()))
        .isEmpty();
    assertThat(rules(Source.of("log", good + run.formatted("2.27.3", "Socket", 2, "7")).open()))
        .containsExactly("rank-cpu-starved", "net-socket-fallback");
  }

  @Test
  void aFileWithNothingOfNcclsIsRefused() {
    assertThatThrownBy(() -> rules(Source.of("log", "x".repeat(200_000)).open()))
        .hasMessageStartingWith("log:1: has no NCCL output; run the job with NCCL_DEBUG=INFO");
  }
}
