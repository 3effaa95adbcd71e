package io.topoplan.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs each limit of docs/commands.md at the limit and just past it, in a 256 MB heap. */
class LimitsIT {
  @TempDir Path folder;

  /** The script has the command topoplan, the text as {@code in}, and a node as {@code $NODE}. */
  private String run(String text, String script) throws Exception {
    Files.writeString(folder.resolve("in"), text);
    return Shell.inSmallHeap(folder, script).out();
  }

  private static String each(int count, IntFunction<String> text) {
    return IntStream.range(0, count).mapToObj(text).collect(joining());
  }

  private static String matrix(int gpus, int nics) {
    IntFunction<String> name = i -> i < gpus ? "GPU" + i : "NIC" + (i - gpus);
    int size = gpus + nics;
    IntFunction<String> cells =
        a -> each(size, b -> a == b ? "\tX" : Math.max(a, b) < gpus ? "\tNV18" : "\tSYS");
    return each(size, i -> "\t" + name.apply(i))
        + each(size, i -> "\n" + name.apply(i) + cells.apply(i))
        + "\n";
  }

  private static String lscpu(int cpus, int perNode) {
    return "# CPU,Core,Socket,Node\n"
        + each(cpus, cpu -> cpu + "," + cpu / 2 + ",0," + cpu / perNode + "\n");
  }

  @Test
  void gpus() throws Exception {
    assertThat(run(matrix(256, 0), "topoplan plan in --format html | tail -n 1"))
        .contains("</html>");
    assertThat(run(matrix(257, 0), "topoplan show in")).contains("topoplan: in:", "256");
  }

  @Test
  void nics() throws Exception {
    assertThat(run(matrix(8, 1024), "topoplan show in --format json | grep -c NIC1023"))
        .matches("\\d{4}\n");
    assertThat(run(matrix(8, 1025), "topoplan show in")).contains("topoplan: in:", "1024");
  }

  @Test
  void aTopologyInJsonOfNearlyTheLargestFile() throws Exception {
    assertThat(run(matrix(8, 278), "topoplan show in --format json >t.json; topoplan show t.json"))
        .contains("8 GPUs, 278 NICs");
    assertThat(Files.size(folder.resolve("t.json"))).isGreaterThan(15_000_000);
  }

  @Test
  void cpusAndNumaNodes() throws Exception {
    assertThat(run(lscpu(65_536, 64), "topoplan show in | head -n 3"))
        .contains("1024 NUMA nodes", "65536 CPUs");
    assertThat(run(lscpu(65_537, 4096), "topoplan show in")).contains("topoplan: in:", "65535");
    assertThat(run(lscpu(2050, 2), "topoplan show in")).contains("topoplan: in:", "1023");
  }

  @Test
  void ranks() throws Exception {
    String plan = "topoplan plan \"$NODE\" --format json --nodes ";
    assertThat(run("", plan + "'n[1-32768]' | grep -c localRank")).isEqualTo("262144\n");
    assertThat(run("", plan + "'n[1-32769]'")).contains("1 to 262144 ranks");
  }

  @Test
  void hosts() throws Exception {
    String plan = "topoplan plan \"$NODE\" --ranks-per-node 1 --nodes ";
    assertThat(run("", plan + "'n[1-100000]' >out; head -n 1 out")).startsWith("100000 ranks");
    assertThat(run("", plan + "'n[0-100000]'")).contains("at most 100000 names");
  }

  @Test
  void flows() throws Exception {
    String plan = "topoplan plan \"$NODE\" --nodes 'n[1-125]' --traffic in >out; head -n 1 out";
    String flows = each(1_000_000, flow -> flow / 1000 + "," + flow % 1000 + ",1000000\n");
    assertThat(run("from,to,bytes\n" + flows, plan)).startsWith("1000 ranks");
  }

  @Test
  void bytesAndLinesOfAFile() throws Exception {
    String show = "cat \"$NODE\" in | head -%s | topoplan show - | head -n 1";
    assertThat(run("#\n".repeat(200_000), show.formatted("n 200000"))).contains("8 GPUs");
    assertThat(run("#\n".repeat(200_000), show.formatted("n 200001"))).contains("200000 lines");
    String filler = ("#".repeat(127) + "\n").repeat(1 << 17);
    assertThat(run(filler, show.formatted("c 16777216"))).contains("8 GPUs");
    assertThat(run(filler, show.formatted("c 16777217"))).contains("limit of 16 MiB");
  }
}
