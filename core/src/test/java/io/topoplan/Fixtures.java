package io.topoplan;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.collect.Lists;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.Topology;
import io.topoplan.read.TopologyReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;

/** Finds the project's own test data and the corpus of other people's machines. */
public final class Fixtures {
  public static final Path ROOT = Path.of(System.getProperty("topoplan.root"));
  public static final Path TESTDATA = ROOT.resolve("testdata");

  private Fixtures() {}

  public static Path matrixFile(String machine) {
    return TESTDATA.resolve("machines/" + machine + ".txt");
  }

  public static Path lscpuFile(String machine) {
    return TESTDATA.resolve("machines/" + machine + ".lscpu.txt");
  }

  /** Returns a machine as its matrix alone shows it. */
  public static Topology matrix(String machine) {
    return read(matrixFile(machine));
  }

  /** Returns a machine from its matrix and its lscpu. */
  public static Topology machine(String machine) {
    return read(matrixFile(machine), lscpuFile(machine));
  }

  public static Topology read(Path first, Path... others) {
    try {
      return TopologyReader.read(first, others);
    } catch (InputException e) {
      throw new AssertionError(e);
    }
  }

  /** Reads texts as the sources a.txt, b.txt and so on. */
  public static Topology parse(String... texts) throws InputException {
    return TopologyReader.read(
        IntStream.range(0, texts.length)
            .mapToObj(i -> Source.of((char) ('a' + i) + ".txt", texts[i]))
            .toList());
  }

  public static String text(Path file) {
    try {
      return Files.readString(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static JsonNode json(String text) throws IOException {
    return new ObjectMapper().readTree(text);
  }

  public static Path corpus(String name) {
    Path path = Path.of(System.getProperty("topoplan.corpus")).resolve(name);
    assertThat(path).as("the corpus; set -Dtopoplan.corpus").exists();
    return path;
  }

  /** Returns the files of a corpus folder that match a glob, of which there must be some. */
  public static List<Path> corpus(String folder, String glob) {
    try (DirectoryStream<Path> files = Files.newDirectoryStream(corpus(folder), glob)) {
      List<Path> found = Lists.newArrayList(files).stream().sorted().toList();
      assertThat(found).isNotEmpty();
      return found;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the file beside this one that has the same stem and another ending. */
  public static Path sibling(Path file, String ending) {
    return file.resolveSibling(file.getFileName().toString().replaceFirst("\\..*", ending));
  }
}
