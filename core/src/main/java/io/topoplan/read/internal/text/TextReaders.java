package io.topoplan.read.internal.text;

import io.topoplan.input.InputException;
import io.topoplan.read.internal.facts.Facts;
import java.util.ArrayList;
import java.util.List;

/** Offers a text to every reader. */
public final class TextReaders {
  private static final List<TextReader> READERS =
      List.of(
          MatrixReader::read,
          LscpuReader::read,
          LscpuTableReader::read,
          NumactlReader::read,
          SlurmdReader::read,
          GpuQueryReader::read,
          GpuInformationReader::read,
          NvlinkStatusReader::read,
          RocmSmiReader::read);

  private TextReaders() {}

  /** Returns what all the readers found, which is nothing if the text is of no known kind. */
  public static List<Facts> read(String source, String text) throws InputException {
    PastedText pasted = PastedText.of(source, text);
    List<Facts> found = new ArrayList<>();
    for (TextReader reader : READERS) {
      found.addAll(reader.read(pasted));
    }
    return found;
  }
}
