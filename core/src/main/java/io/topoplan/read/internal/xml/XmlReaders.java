package io.topoplan.read.internal.xml;

import io.topoplan.input.InputException;
import io.topoplan.read.internal.facts.Facts;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds an XML document of a known kind in a text, and hands it to its reader. */
public final class XmlReaders {
  private static final Pattern ROOT =
      Pattern.compile(
          "(?m)^[ \\t]*+(?:<\\?xml[^>]{0,200}>)?(<(?:topology|system|nvidia_smi_log)[\\s>])");

  private XmlReaders() {}

  /** Returns the document's facts, or nothing if the text has no such document. */
  public static List<Facts> read(String source, String text) throws InputException {
    Matcher root = ROOT.matcher(text);
    if (!root.find()) {
      return List.of();
    }
    // Starting at the root leaves out the DOCTYPE, and any prompt or title above it.
    Element document = XmlParser.parse(source, text, root.start(1));
    return List.of(
        switch (document.name) {
          case "topology" -> HwlocReader.read(document);
          case "system" -> NcclXmlReader.read(document);
          default -> SmiXmlReader.read(document);
        });
  }
}
