package io.topoplan.bench;

import static com.google.common.base.Preconditions.checkState;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.io.MoreFiles;
import io.topoplan.Workloads;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Runs scotch_gmap on switches of hosts of 8 GPUs, at costs of 1, 10 and 100. */
final class Scotch {
  /**
   * The time that Scotch reports for the mapping alone, that of the whole command, and whether each
   * rank has a GPU to itself.
   */
  record Result(double millis, double wholeMillis, long cost, boolean valid) {}

  private Scotch() {}

  /** Returns the results of the default strategy, and of that with strict balance. */
  static List<Result> map(Workloads.Graph graph, int hostsPerSwitch) throws Exception {
    Path folder = Files.createTempDirectory("scotch");
    try {
      List<List<String>> rows =
          Stream.<List<String>>generate(ArrayList::new).limit(graph.ranks()).toList();
      for (Workloads.Edge edge : graph.edges()) {
        rows.get(edge.a()).add(edge.weight() + " " + edge.b());
        rows.get(edge.b()).add(edge.weight() + " " + edge.a());
      }
      Files.writeString(
          folder.resolve("g.grf"),
          rows.stream()
              .map(row -> row.size() + " " + String.join(" ", row) + "\n")
              .collect(
                  joining(
                      "",
                      "0\n" + graph.ranks() + " " + 2 * graph.edges().size() + "\n0 010\n",
                      "")));
      Files.writeString(
          folder.resolve("t.tgt"),
          "tleaf 3 " + graph.ranks() / 8 / hostsPerSwitch + " 90 " + hostsPerSwitch + " 9 8 1\n");
      return List.of(
          run(folder, graph, hostsPerSwitch, ""), run(folder, graph, hostsPerSwitch, "-b0"));
    } finally {
      MoreFiles.deleteRecursively(folder);
    }
  }

  private static Result run(Path folder, Workloads.Graph graph, int hostsPerSwitch, String option)
      throws Exception {
    long start = System.nanoTime();
    Process scotch =
        new ProcessBuilder(
                "sh",
                "-c",
                "SCOTCH_PTHREAD_NUMBER=1 scotch_gmap -Cd -vt " + option + " g.grf t.tgt out.map")
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .start();
    String output = new String(scotch.getInputStream().readAllBytes(), UTF_8);
    Matcher time = Pattern.compile("Mapping\\s+(?:min=)?([\\d.e-]+)").matcher(output);
    checkState(
        scotch.waitFor() == 0 && time.find(),
        "scotch_gmap, from the package scotch, said: %s",
        output);
    double whole = (System.nanoTime() - start) / 1e6;
    int[] gpuOfRank = new int[graph.ranks()];
    Files.readAllLines(folder.resolve("out.map")).stream()
        .skip(1)
        .map(line -> line.split("\\s+"))
        .forEach(pair -> gpuOfRank[Integer.parseInt(pair[0])] = Integer.parseInt(pair[1]));
    return new Result(
        1000 * Double.parseDouble(time.group(1)),
        whole,
        graph.cost(gpuOfRank, hostsPerSwitch),
        Arrays.stream(gpuOfRank).distinct().count() == graph.ranks());
  }
}
