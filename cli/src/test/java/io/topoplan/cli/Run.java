package io.topoplan.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.topoplan.cli.io.Terminal;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** One run of the command line, inside the test's own JVM. */
record Run(int status, String out, String err) {
  static final Path ROOT = Path.of(System.getProperty("topoplan.root"));

  static String testdata(String name) {
    return ROOT.resolve("testdata").resolve(name).toString();
  }

  static Run of(String... args) {
    return withInput("", false, args);
  }

  /** Runs the case in a folder with its own arguments, and these. */
  static Run ofCase(Path folder, String... more) throws IOException {
    List<String> arguments = new ArrayList<>();
    for (JsonNode argument :
        new ObjectMapper().readTree(folder.resolve("case.json").toFile()).get("args")) {
      Path file = folder.resolve(argument.asText());
      arguments.add(Files.exists(file) ? file.toString() : argument.asText());
    }
    Collections.addAll(arguments, more);
    return Run.of(arguments.toArray(String[]::new));
  }

  static Run withInput(String input, boolean colour, String... args) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    StringWriter err = new StringWriter();
    Terminal terminal =
        new Terminal(
            new ByteArrayInputStream(input.getBytes(UTF_8)),
            out,
            new PrintWriter(err, true),
            colour,
            Map.of());
    int status = Topoplan.run(terminal, args);
    return new Run(status, out.toString(UTF_8), err.toString());
  }

  JsonNode json() throws IOException {
    assertThat(status).as(err).isZero();
    return new ObjectMapper().readTree(out);
  }
}
