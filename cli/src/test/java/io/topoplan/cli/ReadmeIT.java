package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Does what the README says, with the built jars, and checks the output that it shows. */
class ReadmeIT {
  private static String block(String language) throws IOException {
    Matcher block =
        Pattern.compile("(?s)```" + language + "\n(.*?)```")
            .matcher(Files.readString(Run.ROOT.resolve("README.md")));
    assertThat(block.find()).isTrue();
    return block.group(1);
  }

  private static Run java(String... arguments) throws Exception {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    return Shell.run(Run.ROOT, Map.of(), Lists.asList(java, arguments).toArray(String[]::new));
  }

  @Test
  void eachCommandPrintsWhatIsShown() throws Exception {
    List<MatchResult> blocks =
        Pattern.compile("(?s)```console\n\\$ (.*?)\n(.*?)```")
            .matcher(Files.readString(Run.ROOT.resolve("README.md")))
            .results()
            .toList();
    assertThat(blocks).hasSize(3);
    for (MatchResult block : blocks) {
      Run run =
          Shell.run(
              Run.ROOT,
              Map.of("TOPOPLAN_NO_CACHE", "1", "JAVA_HOME", System.getProperty("java.home")),
              "sh",
              "-c",
              block.group(1).replace("cli/topoplan", "sh cli/target/bin/topoplan"));
      assertThat(run.out()).containsSubsequence(block.group(2).split("(?m)^\\.\\.\\.\n"));
    }
  }

  @Test
  void theExampleCompilesAndRuns(@TempDir Path folder) throws Exception {
    Path source = Files.writeString(folder.resolve("Example.java"), block("java"));

    assertThat(java("-cp", "cli/target/lib/*", source.toString()).out()).isEqualTo(block("text"));
  }

  @Test
  void thePictureIsCurrent() {
    Run run =
        Run.of("plan", Run.testdata("machines/dgx1-v100.txt"), "--ranks", "6", "--format", "svg");

    assertThat(Run.ROOT.resolve("docs/plan.svg")).hasContent(run.out());
  }
}
