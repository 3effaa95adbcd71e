package io.topoplan.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.model.CpuSet;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** The kernel's own account, in /proc, is the judge. */
@EnabledOnOs(OS.LINUX)
class AffinityTest {
  private final CpuSet all = cpusOf(Path.of("/proc/thread-self"));
  private final CpuSet one = CpuSet.of(all.first());

  private static CpuSet cpusOf(Path task) {
    return CpuSet.parse(
        Fixtures.text(task.resolve("status"))
            .replaceFirst("(?s).*Cpus_allowed_list:(.*?)\n.*", "$1"));
  }

  @Test
  void aPinHoldsUntilItIsClosed() throws IOException {
    try (Affinity.Pin pin = Affinity.pinCurrentThread(one)) {
      assertThat(cpusOf(Path.of("/proc/thread-self"))).as("under %s", pin).isEqualTo(one);
    }

    assertThat(cpusOf(Path.of("/proc/thread-self"))).isEqualTo(all);
  }

  @Test
  void aBindingThatIsCutDownThrowsAndIsUndone() {
    assertThatThrownBy(() -> Affinity.pinCurrentThread(one.union(CpuSet.of(9000))))
        .isInstanceOf(IOException.class)
        .hasMessageContaining("allows only " + one);
    assertThatThrownBy(() -> Affinity.pinCurrentThread(CpuSet.of(9000)))
        .isInstanceOf(IOException.class);
    assertThat(cpusOf(Path.of("/proc/thread-self"))).isEqualTo(all);
  }

  @Test
  void aChildStartsBoundAndItsParentIsNot() throws IOException {
    Process child =
        Affinity.start(new ProcessBuilder("grep", "Cpus_allowed_list", "/proc/self/status"), one);

    assertThat(child.getInputStream()).hasContent("Cpus_allowed_list:\t" + one + "\n");
    assertThat(cpusOf(Path.of("/proc/thread-self"))).isEqualTo(all);
  }

  @Test
  void everyThreadOfAProcessIsPinned() throws IOException {
    long pid = ProcessHandle.current().pid();
    try {
      Affinity.pinProcess(pid, one);

      assertThat(
              Arrays.stream(new File("/proc/self/task").listFiles())
                  .map(File::toPath)
                  .map(AffinityTest::cpusOf))
          .hasSizeGreaterThan(3)
          .containsOnly(one);
    } finally {
      Affinity.pinProcess(pid, all);
    }
    assertThatThrownBy(() -> Affinity.pinProcess(Integer.MAX_VALUE, one))
        .hasMessageContaining("no process");
  }
}
