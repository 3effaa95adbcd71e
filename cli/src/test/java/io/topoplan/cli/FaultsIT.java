package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The real launcher, in a shell whose surroundings go wrong. */
class FaultsIT {
  @TempDir Path folder;

  /** The script has the command topoplan, and a node as {@code $NODE}. */
  private Run shell(String script) throws Exception {
    return Shell.inSmallHeap(folder, "export TOPOPLAN_NO_CACHE=1\n" + script);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "--free-cpus 0-2000000000|above the limit of 65535",
        "--nodes 'n[1-999999999]'|at most 100000 names",
        "--ranks 2000000000|does not fit",
        "--nodes 'n[1-100000]'|a job has 1 to 262144 ranks",
        "--pattern stencil:99999x99999|must have 1 to 262144 ranks",
        "--nodes 'n[1-16384]' --pattern tp=8,ep=512|at most 2000000 flows",
        "--traffic /dev/zero|larger than the limit of 16 MiB"
      })
  void inputPastALimitIsRefusedInASmallHeap(String options, String message) throws Exception {
    assertThat(shell("topoplan plan \"$NODE\" " + options).out())
        .startsWith("topoplan: ")
        .contains(message);
  }

  @Test
  void aFullDiskAndAClosedPipeAreOneLine() throws Exception {
    assertThat(shell("topoplan plan \"$NODE\" >/dev/full").out())
        .isEqualTo("topoplan: cannot write the result: No space left on device\n");
    assertThat(shell("topoplan plan \"$NODE\" --nodes 'n[1-999]' | true").out())
        .isEqualTo("topoplan: cannot write the result: Broken pipe\n");
  }

  @Test
  void aFileThatCannotBeFinishedIsNotLeft() throws Exception {
    Run run =
        shell(
            "mkdir out; (ulimit -f 1; topoplan audit \"$NODE\" --all --out out/report 2>&1) | cat");
    assertThat(run.out()).isEqualTo("topoplan: cannot write out/report: File too large\n");
    assertThat(folder.resolve("out")).isEmptyDirectory();
  }

  @Test
  void anInterruptIsOneLine() throws Exception {
    // Opening the pipe to write waits until Java has opened it to read.
    Run run =
        shell("mkfifo pipe; sh \"$LAUNCHER\" plan pipe & exec 3>pipe; kill $!; wait $!; echo $?");
    assertThat(run.out()).isEqualTo("topoplan: interrupted\n143\n");
  }

  @Test
  void theLocaleChangesNoByte() throws Exception {
    Run run =
        shell(
            """
            name=$(printf 'verk\\303\\251hr.csv')
            printf 'from,to,bytes\\n0,9,1\\n1,2,3\\n' >"$name"
            plan() { topoplan plan "$NODE" --nodes a,b --traffic "$name" --goal PAIRWISE --format html; }
            (export LC_ALL=C; plan) >plain
            (export LC_ALL=tr_TR.UTF-8 TOPOPLAN_JAVA_OPTS='-Duser.language=tr -Duser.country=TR'; plan) >turkish
            (export TOPOPLAN_JAVA_OPTS='-Duser.language=ar -Duser.country=EG'; plan) >arabic
            cmp plain turkish && cmp plain arabic && grep -c "$name" plain
            """);
    assertThat(run.out()).endsWith("1\n");
  }
}
