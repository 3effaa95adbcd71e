package io.topoplan.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.topoplan.Fixtures;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;

/** Runs Jazzer on each {@link Target} in turn, and is also the class that Jazzer calls. */
public final class Fuzzing {
  private static final int MAX_SEED_LENGTH = 64 << 10;
  private static Target target;

  private Fuzzing() {}

  public static void fuzzerInitialize(String[] args) {
    target = Target.valueOf(args[0]);
  }

  public static void fuzzerTestOneInput(byte[] input) {
    target.run(input);
  }

  /** Takes {@code all} or some targets with commas between, and the seconds for each. */
  public static void main(String[] args) throws Exception {
    boolean failed = false;
    for (Target each : Target.values()) {
      if (args[0].equals("all") || List.of(args[0].split(",")).contains(each.id())) {
        Path folder = Fixtures.ROOT.resolve("core/target/fuzz/" + each.id());
        seed(each, Files.createDirectories(folder.resolve("inputs")));
        int status = jazzer(each, folder, args[1]);
        List<String> log = Files.readAllLines(folder.resolve("log"), ISO_8859_1);
        System.out.println(
            each.id()
                + ": "
                + (status == 0 ? log.get(log.size() - 1) : "found a fault; see " + folder));
        failed |= status != 0;
      }
    }
    System.exit(failed ? 1 : 0);
  }

  private static int jazzer(Target each, Path folder, String seconds) throws Exception {
    return new ProcessBuilder(
            System.getProperty("java.home") + "/bin/java",
            "-Xmx512m",
            "-XX:+UseSerialGC",
            "-XX:-OmitStackTraceInFastThrow",
            "-Dtopoplan.root=" + Fixtures.ROOT,
            "-cp",
            System.getProperty("java.class.path"),
            "com.code_intelligence.jazzer.Jazzer",
            "--target_class=" + Fuzzing.class.getName(),
            "--target_args=" + each.name(),
            "--instrumentation_includes=io.topoplan.**",
            "-max_total_time=" + seconds,
            "-timeout=25",
            "inputs")
        .directory(folder.toFile())
        .redirectErrorStream(true)
        .redirectOutput(folder.resolve("log").toFile())
        .start()
        .waitFor();
  }

  private static void seed(Target each, Path inputs) throws IOException {
    PathMatcher names = FileSystems.getDefault().getPathMatcher("glob:" + each.seeds);
    int count = 0;
    for (Path folder :
        Iterables.concat(
            List.of(Fixtures.TESTDATA), Lists.transform(each.folders, Fixtures::corpus))) {
      try (Stream<Path> files = Files.walk(folder)) {
        for (Path file :
            files
                .filter(
                    path ->
                        names.matches(path.getFileName())
                            || path.getParent().endsWith("fuzz/" + each.id()))
                .toList()) {
          // A checksum would stop nearly every change to a compressed file.
          try (InputStream bytes =
              file.toString().endsWith(".gz")
                  ? new GZIPInputStream(Files.newInputStream(file))
                  : Files.newInputStream(file)) {
            byte[] content = bytes.readAllBytes();
            if (content.length <= MAX_SEED_LENGTH || each == Target.ARCHIVE) {
              Files.write(inputs.resolve("seed-" + count++), content);
            }
          }
        }
      }
    }
  }
}
