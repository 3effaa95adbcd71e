package io.topoplan.read;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Topology;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LimitsTest {
  @TempDir Path folder;

  private interface Entries {
    void write(TarArchiveOutputStream tar) throws IOException;
  }

  private static byte[] archive(Entries entries) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (TarArchiveOutputStream tar = new TarArchiveOutputStream(new GZIPOutputStream(bytes))) {
      tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_GNU);
      entries.write(tar);
    }
    return bytes.toByteArray();
  }

  private static void add(TarArchiveOutputStream tar, String name, byte[] content)
      throws IOException {
    add(tar, new TarArchiveEntry(name), content);
  }

  private static void add(TarArchiveOutputStream tar, TarArchiveEntry entry, byte[] content)
      throws IOException {
    entry.setSize(content.length);
    tar.putArchiveEntry(entry);
    tar.write(content);
    tar.closeArchiveEntry();
  }

  private static Topology read(byte[] bytes) throws InputException {
    return TopologyReader.read(List.of(Source.read("x", new ByteArrayInputStream(bytes))));
  }

  @Test
  void refusesAFileThatIsTooLarge() {
    assertThatThrownBy(() -> read(new byte[17 << 20]))
        .hasMessage("x: is larger than the limit of 16 MiB");
  }

  @Test
  void refusesAnArchiveThatUnpacksToTooMuch() throws IOException {
    byte[] bomb = archive(tar -> add(tar, "zeros", new byte[65 << 20]));

    assertThatThrownBy(() -> read(bomb)).hasMessageContaining("limit of 64 MiB");
  }

  @Test
  void refusesAnArchiveWithTooManyEntriesOrTooLongAName() throws IOException {
    byte[] many =
        archive(
            tar -> {
              for (int i = 0; i < 1000; i++) {
                add(tar, i + "/d".repeat(250), new byte[0]);
              }
            });
    byte[] longName =
        archive(
            tar ->
                add(
                    tar,
                    new TarArchiveEntry("././@LongLink", TarConstants.LF_GNUTYPE_LONGNAME),
                    "n".repeat(2 << 20).getBytes(UTF_8)));

    assertThatThrownBy(() -> read(many)).hasMessageContaining("limit of 200000 entries");
    assertThatThrownBy(() -> read(longName)).hasMessageContaining("limit of 1 MiB");
  }

  @Test
  void refusesAnArchiveThatIsCutShort() throws IOException {
    byte[] whole = Files.readAllBytes(Fixtures.TESTDATA.resolve("h100-vm/sysfs.tar.gz"));

    for (int length : new int[] {20, whole.length / 2, whole.length - 4}) {
      assertThatThrownBy(() -> read(Arrays.copyOf(whole, length)))
          .isInstanceOf(InputException.class)
          .hasMessageStartingWith("x: cannot be read");
    }
  }

  @Test
  void aLinkInAnArchiveDoesNotReachTheDisk() throws Exception {
    Path secret = Files.writeString(folder.resolve("secret"), "outside");
    byte[] snapshot =
        archive(
            tar -> {
              add(tar, "../../sys/devices/system/cpu/online", "0-1".getBytes(UTF_8));
              TarArchiveEntry link =
                  new TarArchiveEntry("proc/sys/kernel/hostname", TarConstants.LF_SYMLINK);
              link.setLinkName(secret.toString());
              tar.putArchiveEntry(link);
              tar.closeArchiveEntry();
            });

    assertThat(read(snapshot).hostName()).isEmpty();
    assertThat(read(snapshot).cpus().online()).hasToString("0-1");
  }

  @Test
  void xmlLoadsNoEntity() throws IOException {
    Path secret = Files.writeString(folder.resolve("secret"), "outside");
    String xml =
        "<!DOCTYPE x [<!ENTITY e SYSTEM \""
            + secret.toUri()
            + "\">]>\n"
            + "<nvidia_smi_log>\n"
            + "<gpu id=\"0000:01:00.0\"><uuid>&e;</uuid></gpu></nvidia_smi_log>";

    assertThatThrownBy(() -> Fixtures.parse(xml))
        .hasMessageStartingWith("a.txt:3:")
        .hasMessageNotContaining("outside");
  }

  @Test
  void refusesDeepNesting() {
    assertThatThrownBy(() -> Fixtures.parse("<topology>" + "<object>".repeat(100_000)))
        .hasMessageContaining("limit of 80 levels");
    assertThatThrownBy(() -> Fixtures.parse("{\"a\":" + "[".repeat(100_000)))
        .isInstanceOf(InputException.class)
        .hasMessageContaining("nesting depth");
  }

  @Test
  void xmlThatIsCutShortNamesItsLine() {
    assertThatThrownBy(
            () -> Fixtures.parse("$ lstopo -\n<topology>\n<object type=\"Machine\">\n<obj"))
        .hasMessageStartingWith("a.txt:4: is not valid XML");
  }
}
