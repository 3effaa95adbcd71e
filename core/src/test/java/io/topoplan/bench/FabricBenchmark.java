package io.topoplan.bench;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.collect.Lists;
import com.google.common.io.MoreFiles;
import io.topoplan.Fabrics;
import io.topoplan.Fixtures;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;

/**
 * Times each command on a fabric of 1,000 and of 10,000 hosts, through the launcher in a 256 MB
 * heap.
 */
final class FabricBenchmark {
  private FabricBenchmark() {}

  static Table run() throws Exception {
    Path folder = Files.createTempDirectory("fabric");
    Path small = Files.writeString(folder.resolve("small"), Fabrics.large(1_000).text());
    Path large = Files.writeString(folder.resolve("large"), Fabrics.large(10_000).text());
    Table table = new Table("Command", "s for 1,000 hosts", "s for 10,000", "Ratio");
    for (String command :
        List.of(
            "show",
            "show --format svg",
            "audit",
            "slurm",
            "plan --ranks 512 " + Fixtures.matrixFile("dgx-a100"))) {
      double one = seconds(command, small);
      double ten = seconds(command, large);
      table.add(command.replaceFirst(" /.*", ""), one, ten, ten / one);
    }
    MoreFiles.deleteRecursively(folder);
    return table;
  }

  private static double seconds(String command, Path fabric) throws Exception {
    List<String> words = Lists.newArrayList(Fixtures.ROOT + "/cli/topoplan");
    Collections.addAll(words, command.split(" "));
    Collections.addAll(words, "--switches", fabric.toString());
    ProcessBuilder builder =
        new ProcessBuilder(words)
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .redirectError(ProcessBuilder.Redirect.INHERIT);
    builder.environment().put("TOPOPLAN_JAVA_OPTS", "-Xmx256m");
    long start = System.nanoTime();
    checkState(builder.start().waitFor() == 0, words);
    return (System.nanoTime() - start) / 1e9;
  }
}
