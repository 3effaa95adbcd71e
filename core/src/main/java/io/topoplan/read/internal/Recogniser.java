package io.topoplan.read.internal;

import static java.util.Objects.requireNonNullElse;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.TopologyJson;
import io.topoplan.json.internal.JsonValue;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.text.LscpuJsonReader;
import io.topoplan.read.internal.text.TextReaders;
import io.topoplan.read.internal.tree.Archives;
import io.topoplan.read.internal.tree.DiskTree;
import io.topoplan.read.internal.tree.FileTree;
import io.topoplan.read.internal.xml.XmlReaders;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Tells by its content what kind of source something is, and hands it to that kind's reader. */
final class Recogniser {
  private static final Pattern JSON_START = Pattern.compile("\\s*+\\{");

  private Recogniser() {}

  /** Returns the source's facts, or nothing if it is of no known kind. */
  static List<Facts> read(Source source) throws InputException {
    FileTree tree = tree(source);
    if (tree != null) {
      return Bundles.read(source.name(), tree, source.folder().isPresent());
    }
    try {
      InputStream unpacked = Archives.decompressed(source);
      return readText(unpacked == null ? source : Source.read(source.name(), unpacked));
    } catch (IOException e) {
      throw new InputException(source.name(), e);
    }
  }

  /** Returns the files of a folder or an archive, or null for any other source. */
  static @Nullable FileTree tree(Source source) throws InputException {
    if (source.folder().isPresent()) {
      return new DiskTree(source.folder().get());
    }
    try {
      InputStream stream = requireNonNullElse(Archives.decompressed(source), source.open());
      return Archives.isTar(stream) ? Archives.read(source.name(), stream) : null;
    } catch (IOException e) {
      throw new InputException(source.name(), e);
    }
  }

  static List<Facts> readText(Source source) throws InputException {
    String text = source.text();
    if (JSON_START.matcher(text).lookingAt()) {
      return readJson(source, text);
    }
    List<Facts> found =
        new ArrayList<>(text.indexOf('<') < 0 ? List.of() : XmlReaders.read(source.name(), text));
    // A bug report may quote one of each, but a file that is all XML has nothing else to find.
    if (found.isEmpty()
        || !text.stripTrailing().endsWith(">")
        || !text.stripLeading().startsWith("<")) {
      found.addAll(TextReaders.read(source.name(), text));
    }
    return found;
  }

  private static List<Facts> readJson(Source source, String text) throws InputException {
    JsonValue json = JsonValue.parse(source.name(), text);
    String schema = json.node().path("schema").asText();
    if (schema.startsWith("topoplan/nvml/")) {
      return List.of(NvmlReportReader.read(json));
    }
    if (schema.startsWith("topoplan/")) {
      return List.of(StoredTopology.asFacts(source.name(), TopologyJson.read(source)));
    }
    return LscpuJsonReader.read(source.name(), text, json.node());
  }

  static boolean hasSchema(Source source, String name) {
    String text = textOrNull(source);
    return text != null
        && JSON_START.matcher(text).lookingAt()
        && Pattern.compile("\"schema\"\\s*:\\s*\"topoplan/" + name + "/").matcher(text).find();
  }

  static boolean isEmpty(Source source) {
    String text = textOrNull(source);
    return text != null && text.isBlank();
  }

  static boolean hasText(Source source) {
    String text = textOrNull(source);
    return text != null && !text.isBlank();
  }

  private static @Nullable String textOrNull(Source source) {
    try {
      return source.text();
    } catch (InputException notText) {
      return null;
    }
  }
}
