package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code --out} does to real files, with the real launcher and kernel. */
class OutputIT {
  @TempDir Path folder;

  /**
   * In the script, {@code slurm NAME} writes files for a partition and a host of that name to
   * conf/.
   */
  private String shell(String script) throws Exception {
    String preamble =
        """
        topoplan() { sh "$LAUNCHER" "$@"; }
        slurm() {
          name=$1; shift
          $TRACE sh "$LAUNCHER" slurm "$NODE" --nodes "$name" --partition "$name" --slurm-version 24.11 --layout 2x20x2 \\
            --memory 64G --assume-minors --out conf "$@"
        }
        names() { grep -oh 'run[A-Z]' conf/gres.conf conf/nodes.conf conf/job_submit.lua | sort -u | tr -d '\\n'; echo; }
        """;
    Files.writeString(folder.resolve(".test.sh"), preamble + script);
    Map<String, String> environment =
        Map.of(
            "LAUNCHER",
            Run.ROOT + "/cli/target/bin/topoplan",
            "NODE",
            Run.testdata("machines/dgx1-v100.txt"),
            "JAVA_HOME",
            System.getProperty("java.home"),
            "TOPOPLAN_NO_CACHE",
            "1",
            "TRACE",
            "");
    String[] command =
        script.contains("mount ")
            ? new String[] {"unshare", "-m", "sh", ".test.sh"}
            : new String[] {"sh", ".test.sh"};
    return Shell.run(folder, environment, command).out();
  }

  @Test
  void aDashIsStandardOutputAFolderIsAFolderAndALogIsAppendedTo() throws Exception {
    assertThat(
            shell(
                """
                topoplan audit "$NODE" --out - | head -c 11; echo
                topoplan audit "$NODE" --out rep/ --format json
                echo kept >log
                topoplan audit "$NODE" --out /dev/stdout --force >>log
                topoplan audit "$NODE" --out /dev/fd/3 --force 3>>log
                topoplan audit "$NODE" --out /dev/fd/3 --force 3<log 2>&1 | grep -o 'not open for writing'
                head -n 1 log; grep -c '^No findings' log; ls; ls -A rep
                """))
        .isEqualTo("No findings\nnot open for writing\nkept\n2\nlog\nrep\naudit.json\n");
  }

  @Test
  void replacingKeepsModesAndLinks() throws Exception {
    assertThat(
            shell(
                """
                slurm runA 2>/dev/null
                chmod 600 conf/gres.conf
                ln conf/nodes.conf hard
                mv conf/job_submit.lua real.lua; ln -s ../real.lua conf/job_submit.lua
                slurm runB --force 2>/dev/null
                names; stat -c %a conf/gres.conf; grep -l runB hard real.lua; ls -A conf | wc -l
                """))
        .isEqualTo("runB\n600\nhard\nreal.lua\n8\n");
  }

  @Test
  void twoNamesForOneFileAreRefused() throws Exception {
    assertThat(
            shell(
                "slurm runA 2>/dev/null; ln -sf nodes.conf conf/cluster.conf; slurm runB --force;"
                    + " names"))
        .contains("are one file")
        .endsWith("runA\n");
  }

  @Test
  void ofRunsAtOnceOneWinsWholly() throws Exception {
    assertThat(
            shell(
                """
                for run in runA runB runC runD; do { slurm $run 2>/dev/null; echo $?; } >>first & done; wait
                sort first | tr -d '\\n'; echo; names
                for run in runE runF runG runH; do slurm $run --force 2>/dev/null & done; wait
                names; ls -A conf | wc -l
                """))
        .matches("0222\nrun[A-D]\nrun[E-H]\n8\n");
  }

  @Test
  void aCaptureOfProcessesIsPrivate() throws Exception {
    assertThat(
            shell(
                "umask 022; touch b; for f in a b; do topoplan capture --pid $$ --out $f --force"
                    + " 2>/dev/null; done; topoplan capture --pid $$ --out - >c; stat -c %a a b c"))
        .isEqualTo("600\n600\n600\n");
  }

  @Test
  void optionsBeforeRunDoNotStopItsCommand() throws Exception {
    assertThat(shell("topoplan --debug run \"$NODE\" -- echo started 2>/dev/null"))
        .isEqualTo("started\n");
  }

  /** strace kills the run at its second rename, between gres.conf and nodes.conf. */
  @Tag("root")
  @Test
  void aKilledRunIsNamedAndFinishedByTheNext() throws Exception {
    String kill =
        "TRACE='strace -f -o /dev/null -e trace=%s -e inject=%<s:signal=KILL:when=2' slurm %s"
            + " --force 2>/dev/null\n";

    assertThat(
            shell(
                "slurm runA 2>/dev/null\n"
                    + kill.formatted("rename", "runB")
                    + "names; slurm runB --diff | head -c 0; slurm runC; names; ls -A conf | wc"
                    + " -l"))
        .containsSubsequence(
            "runArunB\n",
            "an earlier run was stopped",
            "an earlier run was stopped",
            "finished that run",
            "runB\n8\n");
    assertThat(
            shell(
                kill.formatted("rename", "runC")
                    + "sleep 0.1; echo '# mine' >>conf/nodes.conf; slurm runD; tail -n 1"
                    + " conf/nodes.conf; slurm runD --force; names; ls -A conf | wc -l"))
        .containsSubsequence("a file has changed since", "# mine\n", "runD\n8\n");
  }

  @Tag("root")
  @Test
  void aBindMountAnOwnerAndAFullDiskLoseNothing() throws Exception {
    assertThat(
            shell(
                """
                mkdir conf; mount -t tmpfs -o size=128k none conf
                slurm runA 2>/dev/null
                cp conf/nodes.conf outside; mount --bind outside conf/nodes.conf
                chown nobody:nogroup conf/gres.conf
                slurm runB --force 2>/dev/null
                names; grep -c PartitionName=runB outside; stat -c %U:%G conf/gres.conf
                head -c 1M /dev/zero >conf/filler 2>/dev/null; truncate -s -12k conf/filler
                slurm runC --force 2>&1 | grep -c 'No space left'
                names; ls -A conf | wc -l
                """))
        .isEqualTo("runB\n1\nnobody:nogroup\n1\nrunB\n9\n");
  }
}
