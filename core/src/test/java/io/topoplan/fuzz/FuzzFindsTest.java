package io.topoplan.fuzz;
import org.assertj.core.api.Assertions;

import com.google.common.base.Ascii;
import java.nio.file.Files;
import io.topoplan.Fixtures;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.ParameterizedTest;
import java.nio.file.Path;
import java.util.stream.Stream;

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
    Target target = Target.valueOf(Ascii.toUpperCase(file.getParent().getFileName().toString()).replace('-', '_'));
    byte[] input = Files.readAllBytes(file);
    Assertions.assertThatCode(() -> target.run(input)).doesNotThrowAnyException();
  }
}
