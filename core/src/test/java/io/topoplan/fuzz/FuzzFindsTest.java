package io.topoplan.fuzz;

import com.google.common.base.Ascii;
import io.topoplan.Fixtures;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Replays testdata/fuzz: inputs that once let another exception out, and seeds. */
class FuzzFindsTest {
  static List<Path> inputs() throws IOException {
    try (Stream<Path> files = Files.walk(Fixtures.TESTDATA.resolve("fuzz"))) {
      return files.filter(Files::isRegularFile).sorted().toList();
    }
  }

  @ParameterizedTest
  @MethodSource("inputs")
  void onlyOurInputErrorComesOut(Path file) throws IOException {
    Target target =
        Target.valueOf(
            Ascii.toUpperCase(file.getParent().getFileName().toString()).replace('-', '_'));
    byte[] input = Files.readAllBytes(file);
    Assertions.assertThatCode(() -> target.run(input)).doesNotThrowAnyException();
  }
}
