package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.host.Affinity;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Goes through the launcher script, which is what becomes the command. */
@EnabledOnOs(OS.LINUX)
class RunIT {
  @TempDir Path folder;

  private String shell(String script) throws Exception {
    int cpu = Affinity.ofProcess(ProcessHandle.current().pid()).first();
    Files.writeString(folder.resolve("topo.txt"), "GPU0 CPU Affinity\nGPU0 X " + cpu + "\n");
    Map<String, String> environment =
        Map.of(
            "T",
            Run.ROOT.resolve("cli/topoplan").toString(),
            "JAVA_HOME",
            System.getProperty("java.home"),
            "CPU",
            String.valueOf(cpu));
    return Shell.run(folder, environment, "sh", "-c", "unset CUDA_VISIBLE_DEVICES\n" + script)
        .out()
        .replaceAll("(?m)^topoplan: (warning|building).*\n", "");
  }

  @Test
  void becomesTheCommandWithItsPidSignalsInputAndStatus() throws Exception {
    String output =
        shell(
            """
            probe='grep -E "^Sig(Blk|Ign)" /proc/self/status; ls -l /proc/$$/fd | grep -vc topoplan-claim-; ulimit -n'
            [ "$(sh -c "$probe")" = "$("$T" run topo.txt -- sh -c "$probe")" ] && echo same state
            sh -c 'exec "$T" run topo.txt -- sh -c "[ \\$\\$ = $$ ] && echo same pid"'
            echo input | "$T" run topo.txt -- sh -c 'cat; grep -c "^Cpus_allowed_list:.$CPU$" /proc/self/status; exit 100'
            echo $?
            """);

    assertThat(output).isEqualTo("same state\nsame pid\ninput\n1\n100\n");
  }

  @Test
  void argumentsArriveUnchanged() throws Exception {
    assertThat(
            shell(
                "LC_ALL=C \"$T\" run topo.txt -- printf '[%s]' 'a b' '$x\n"
                    + "\"' -- --ranks '' \"$(printf 'caf\\303\\251')\""))
        .isEqualTo("[a b][$x\n\"][--][--ranks][][caf\u00e9]");
  }

  @Test
  void aDryRunStartsNothing() throws Exception {
    assertThat(shell("\"$T\" run topo.txt --dry-run -- touch started"))
        .startsWith("local rank 0 of 1: GPU 0, CPUs ");
    assertThat(folder.resolve("started")).doesNotExist();
  }
}
