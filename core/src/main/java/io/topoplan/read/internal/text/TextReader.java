package io.topoplan.read.internal.text;

import io.topoplan.input.InputException;
import io.topoplan.read.internal.facts.Facts;
import java.util.List;

/** Finds one tool's output in a text, which may hold other things too, as a bug report does. */
interface TextReader {
  /**
   * Returns the facts of each occurrence, or nothing if the text has none.
   *
   * @throws InputException if the output is there but damaged
   */
  List<Facts> read(PastedText text) throws InputException;
}
