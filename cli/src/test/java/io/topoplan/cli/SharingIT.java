package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two users start real commands through the launcher script, on a simulated 8-GPU node. */
@Tag("root")
class SharingIT {
  /**
   * The kernel is the judge: a command that cannot lock each of its GPUs' files shares that GPU.
   */
  private static final String PREAMBLE =
      """
      cp -rp %1$s/cli/target/{bin,lib,cache,topoplan-cli.jar} %1$s/testdata/machines/dgx1-v100.txt .
      chmod -R a+rX .
      mkdir -m 1777 claims gpus
      export TOPOPLAN_CLAIMS=$PWD/claims TMPDIR=$PWD/gpus XDG_CACHE_HOME=/nowhere/at/all JAVA_HOME=%2$s
      for gpu in {0..7}; do : >gpus/$gpu; done
      cat >job.sh <<'END'
      for gpu in ${CUDA_VISIBLE_DEVICES//,/ }; do exec {fd}<gpus/$gpu; flock -n $fd || echo "twice $gpu"; done
      echo "ran $CUDA_VISIBLE_DEVICES"
      exec sleep $1
      END
      as() { local user=$1; shift; USER=u$user exec setpriv --reuid=$user --regid=$user --clear-groups bin/topoplan "$@"; }
      """
          .formatted(Run.ROOT, System.getProperty("java.home"));

  @TempDir Path folder;

  private List<String> lines(String script) throws Exception {
    return Shell.run(folder, Map.of(), "bash", "-c", PREAMBLE + script).out().lines().toList();
  }

  /** {@code -Dtopoplan.rounds=20} makes it longer. */
  @Test
  void sixteenCommandsAtOnceNeverShareAGpuThoughSomeAreKilled() throws Exception {
    int rounds = Integer.getInteger("topoplan.rounds", 2);
    List<String> lines =
        lines(
            """
            RANDOM=1
            for round in $(seq %s); do
              pids=()
              for i in {0..15}; do as $((61000 + i %% 2)) run dgx1-v100.txt --gpus $((1 + RANDOM %% 2)) --wait -- bash job.sh 0.7 & pids+=($!); done
              for kill in 1 2 3; do sleep 1.$((RANDOM %% 10)); kill -9 ${pids[RANDOM %% 16]}; done
              wait
            done
            sleep 1
            (as 61000 run dgx1-v100.txt --gpus 8 -- bash job.sh 0)
            """
                .formatted(rounds));

    assertThat(lines)
        .noneMatch(line -> line.startsWith("twice") || line.contains("does not fit"))
        .endsWith("ran 0,1,2,3,4,5,6,7");
    assertThat(lines).filteredOn(line -> line.startsWith("ran ")).hasSizeGreaterThan(13 * rounds);
  }

  @Test
  void withoutTheSharedFolderTheSameCheckFails() throws Exception {
    assertThat(
            lines(
                "for i in 0 1; do mkdir -m 777 own$i; TOPOPLAN_CLAIMS=own$i as 6100$i run"
                    + " dgx1-v100.txt -- bash job.sh 3 & done; wait"))
        .contains("twice 0");
  }

  @Test
  void commandsOfOneTaskAreJobsOfTheirOwnAndRanksAreNotPiledOnWhatIsLeft() throws Exception {
    assertThat(
            lines(
                """
                export LOCAL_RANK=0 LOCAL_WORLD_SIZE=1
                sh -c 'for i in 0 1; do bin/topoplan run dgx1-v100.txt --gpus 3 -- bash job.sh 8 & done; wait' &
                until [[ $(ls claims | wc -l) -eq 2 ]] || ! kill -0 $!; do sleep 0.2; done; sleep 1
                LOCAL_WORLD_SIZE=4 bin/topoplan run dgx1-v100.txt --dry-run; echo "status $?"
                wait
                """))
        .noneMatch(line -> line.startsWith("twice"))
        .contains("status 1");
  }

  @Test
  void aChildThatClosesItsDescriptorsKeepsTheClaimToo() throws Exception {
    assertThat(
            lines(
                """
                (as 61000 run dgx1-v100.txt --gpus 8 -- sh -c 'sleep 600 >/dev/null 2>&1 3<&- 4<&- 5<&- 6<&- 7<&- 8<&- 9<&- & echo $! >gpus/child')
                (as 61000 run dgx1-v100.txt -- true); echo "status $?"
                kill -9 $(cat gpus/child)
                (as 61000 run dgx1-v100.txt -- true); echo "status $?"
                """))
        .containsSubsequence("status 1", "status 0");
  }

  @Test
  void aClaimLastsAsLongAsAChildAndShowsNoCommand() throws Exception {
    List<String> lines =
        lines(
            """
            umask 077
            (SECRET=hunter2 as 61000 run dgx1-v100.txt --gpus 8 -- sh -c 'sleep 600 >/dev/null 2>&1 & echo $! >gpus/child' hunter2)
            (as 61001 run dgx1-v100.txt -- true); echo "status $?"
            ls -lR claims | grep -c hunter2
            kill -9 $(cat gpus/child)
            (as 61001 run dgx1-v100.txt --gpus 2 -- bin/topoplan run dgx1-v100.txt -- bash job.sh 0)
            """);

    assertThat(lines)
        .anyMatch(line -> line.matches(".*does not fit.*GPUs 0-7: claimed by 61000 .*"))
        .containsSubsequence("status 1", "0")
        .anyMatch(line -> line.startsWith("ran "));
  }
}
