package io.topoplan.read;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.internal.JsonDocuments;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.text.LscpuJsonReader;
import io.topoplan.read.internal.text.TextReaders;
import java.util.List;

/** Tells by its content what kind of source something is, and hands it to that kind's reader. */
final class Recogniser {
  private Recogniser() {}

  static List<Facts> read(Source source) throws InputException {
    String text = source.text();
    if (text.isBlank()) {
      throw new InputException(source.name(), 1, "is empty");
    }
    List<Facts> found =
        text.stripLeading().startsWith("{")
            ? LscpuJsonReader.read(source.name(), text, JsonDocuments.parse(source.name(), text))
            : TextReaders.read(source.name(), text);
    if (found.isEmpty()) {
      throw new InputException(
          source.name(),
          1,
          "holds no topology: expected the output of `nvidia-smi topo -m`, `lscpu` or `numactl -H`,"
              + " in English (LC_ALL=C)");
    }
    return found;
  }
}
