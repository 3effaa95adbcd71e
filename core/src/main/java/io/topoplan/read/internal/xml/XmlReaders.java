package io.topoplan.read.internal.xml;

import io.topoplan.input.InputException;
import io.topoplan.read.internal.facts.Facts;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the XML documents of known kinds in a text, and hands each to its reader. */
public final class XmlReaders {
  private static final Pattern ROOT =
      Pattern.compile(
          "(?m)^[ \\t]*+(?:<\\?xml[^>]{0,200}>)?(<(?:topology|system|nvidia_smi_log)[\\s>])");

  private static final int MAX_DOCUMENTS = 16;

  private XmlReaders() {}

  /** Returns each document's facts, or nothing if the text has no such document. */
  public static List<Facts> read(String source, String text) throws InputException {
    List<Facts> found = new ArrayList<>();
    for (Matcher root = ROOT.matcher(text); root.find(); ) {
      if (found.size() == MAX_DOCUMENTS) {
        throw new InputException(
            source, "has more than the limit of " + MAX_DOCUMENTS + " XML documents");
      }
      // Starting at the root leaves out the DOCTYPE, and any prompt or title above it.
      Element document = XmlParser.parse(source, text, root.start(1));
      found.add(
          switch (document.name) {
            case "topology" -> HwlocReader.read(document);
            case "system" -> NcclXmlReader.read(document);
            default -> SmiXmlReader.read(document);
          });
    }
    return found;
  }
}
