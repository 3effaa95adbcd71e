package io.topoplan.read.internal.source;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.internal.Text;
import io.topoplan.json.internal.JsonValue;
import io.topoplan.json.internal.TopologyCodec;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.text.AmdSmiJsonReader;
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

/** Detects a source's format from its content, and passes it to that format's reader. */
final class Recogniser {
  private static final Pattern JSON_START = Pattern.compile("\\s*+(?:\\[\\s*+)?\\{");

  private Recogniser() {}

  /** Returns the files of a folder or an archive, or null for any other source. */
  static @Nullable FileTree tree(Source source) throws InputException {
    if (source.folder().isPresent()) {
      return new DiskTree(source.folder().get());
    }
    try {
      InputStream stream = source.open();
      return Archives.isTar(stream) ? Archives.read(source.name(), stream) : null;
    } catch (IOException e) {
      throw new InputException(source.name(), e);
    }
  }

  /** Returns the text's facts, or nothing if it is of no known kind. */
  static List<Facts> read(Text text) throws InputException {
    String content = text.content();
    if (JSON_START.matcher(content).lookingAt()) {
      return readJson(text);
    }
    List<Facts> found =
        new ArrayList<>(
            content.indexOf('<') < 0 ? List.of() : XmlReaders.read(text.source(), content));
    // A bug report may quote one of each, but a file that is all XML has nothing else to find.
    if (found.isEmpty()
        || !content.stripTrailing().endsWith(">")
        || !content.stripLeading().startsWith("<")) {
      found.addAll(TextReaders.read(text));
    }
    return found;
  }

  private static List<Facts> readJson(Text text) throws InputException {
    JsonValue json = JsonValue.parse(text.source(), text.content());
    String schema = json.node().path("schema").asText();
    if (schema.startsWith("topoplan/nvml/")) {
      return List.of(json.as(NvmlReportReader::read));
    }
    if (schema.startsWith("topoplan/")) {
      return List.of(StoredTopology.asFacts(text.source(), json.as(TopologyCodec::read)));
    }
    return json.node().isArray()
        ? AmdSmiJsonReader.read(json)
        : LscpuJsonReader.read(text.source(), text.content(), json.node());
  }

  /** Returns whether a text is a {@code topoplan/NAME/...} document, without parsing it. */
  static boolean hasSchema(Text text, String name) {
    return JSON_START.matcher(text.content()).lookingAt()
        && Pattern.compile("\"schema\"\\s*:\\s*\"topoplan/" + name + "/")
            .matcher(text.content())
            .find();
  }
}
