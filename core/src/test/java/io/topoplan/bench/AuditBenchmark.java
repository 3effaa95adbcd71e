package io.topoplan.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import io.topoplan.Fixtures;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.IntFunction;

/** Times audits of growing evidence through the launcher, in a 128 MB heap, and one beside gzip. */
final class AuditBenchmark {
  private static final Path FOLDER = Fixtures.ROOT.resolve("core/target/audits");
  private static final String NODE = Fixtures.matrixFile("dgx1-v100").toString();

  private AuditBenchmark() {}

  static Table run() throws IOException {
    Files.createDirectories(FOLDER);
    Table table = new Table("Evidence", "s", "Compared with", "s", "Ratio");
    grow(table, "ranks", 1_600, "--nccl-log", rank -> rank(rank / 8, rank, rank, 1 << 20, 2));
    grow(table, "runs on one host", 1_600, "--nccl-log", run -> rank(0, run, run % 2, 2, 2));
    grow(table, "jobs", 10_000, "--scontrol", AuditBenchmark::job);
    Path large = write(8_192, rank -> rank(rank / 8, rank, rank, 8_192, 760));
    double ours = audit("--nccl-log", large);
    double gzip = seconds("gzip", "-1", "-c", large.toString());
    table.add(
        (Files.size(large) >> 20) + " MiB of NCCL's lines", ours, "gzip -1", gzip, ours / gzip);
    Files.delete(large);
    return table;
  }

  private static void grow(
      Table table, String what, int count, String option, IntFunction<String> item)
      throws IOException {
    double small = audit(option, write(count, item));
    double large = audit(option, write(10 * count, item));
    table.add(10 * count + " " + what, large, "a tenth as many", small, large / small);
  }

  /**
   * A rank on one core, which uses shared memory where it has NVLink, and RDMA without GPUDirect.
   */
  private static String rank(int host, int pid, int rank, int ranks, int channels) {
    int gpu = rank % 8;
    String prefix = "n%s:%s:1 [%s] NCCL INFO ".formatted(host, pid, gpu);
    StringBuilder text = new StringBuilder();
    text.append(prefix + "Using network IB\n")
        .append(prefix + "Setting affinity for GPU " + gpu + " to 4-4\n")
        .append(
            prefix
                + "comm 0x1 rank %s nranks %s cudaDev %s nvmlDev %3$s busId 1%3$s000 commId 0x%s - Init COMPLETE\n"
                    .formatted(rank, ranks, gpu, pid / ranks));
    String inHost =
        ": %s[%s] -> %s[%s] via SHM/direct/direct\n".formatted(rank, gpu, rank ^ 1, gpu ^ 1);
    String across = ": %s[%s] -> %s[%2$s] [receive] via NET/IB/0\n".formatted(rank ^ 64, gpu, rank);
    for (int channel = 0; channel < channels; channel++) {
      String start = prefix + "Channel " + (10 + channel % 32) + "/0 ";
      text.append(start).append(inHost).append(start).append(across);
    }
    return text.toString();
  }

  private static String job(int id) {
    return """
    JobId=%s JobName=train
       UserId=alice(1000) GroupId=alice(1000) MCS_label=N/A
       JobState=RUNNING Reason=None Dependency=(null)
       JOB_GRES=gpu:2
         Nodes=n%s CPU_IDs=0-7 Mem=0 GRES=gpu:2(IDX:%s,%s)
       Command=/home/alice/train.sh
       WorkDir=/home/alice

    """
        .formatted(id + 1, id / 4, id % 4, 7 - id % 4);
  }

  private static Path write(int count, IntFunction<String> item) throws IOException {
    Path file = FOLDER.resolve("evidence.txt");
    try (Writer text = Files.newBufferedWriter(file)) {
      for (int index = 0; index < count; index++) {
        text.write(item.apply(index));
      }
    }
    return file;
  }

  private static double audit(String option, Path file) {
    return seconds(
        "sh",
        Fixtures.ROOT + "/cli/target/bin/topoplan",
        "audit",
        NODE,
        Fixtures.lscpuFile("dgx1-v100").toString(),
        "--fail-on=never",
        option,
        file.toString());
  }

  private static double seconds(String... command) {
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .redirectError(FOLDER.resolve("stderr.txt").toFile());
    builder.environment().put("TOPOPLAN_JAVA_OPTS", "-Xmx128m");
    return Timing.millis(
            () -> assertThat(assertDoesNotThrow(() -> builder.start().waitFor())).isZero())
        / 1000;
  }
}
