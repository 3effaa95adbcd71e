package io.topoplan.read.internal.xml;

import com.google.common.base.CharMatcher;
import io.topoplan.input.InputException;
import io.topoplan.read.internal.text.Line;
import java.io.StringReader;
import javax.xml.stream.Location;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamConstants;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;

/** Parses XML into elements, within limits. It loads no DTD and expands no entity. */
final class XmlParser {
  /** Below the limit of 100 that JDK 24 and later set, so that every JDK refuses alike. */
  private static final int MAX_DEPTH = 80;

  private static final int MAX_ELEMENTS = 300_000;

  private final String source;
  private final int linesAbove;
  private final XMLStreamReader xml;
  private int elements;

  private XmlParser(String source, int linesAbove, XMLStreamReader xml) {
    this.source = source;
    this.linesAbove = linesAbove;
    this.xml = xml;
  }

  /** Returns the root of the document that starts at {@code start}. What follows it is not read. */
  static Element parse(String source, String text, int start) throws InputException {
    int linesAbove = CharMatcher.is('\n').countIn(text.substring(0, start));
    XMLInputFactory factory = XMLInputFactory.newDefaultFactory();
    factory.setProperty(XMLInputFactory.SUPPORT_DTD, false);
    factory.setProperty(XMLInputFactory.IS_SUPPORTING_EXTERNAL_ENTITIES, false);
    factory.setProperty(XMLInputFactory.IS_NAMESPACE_AWARE, false);
    try {
      XMLStreamReader xml = factory.createXMLStreamReader(new StringReader(text.substring(start)));
      while (!xml.isStartElement()) {
        xml.next();
      }
      return new XmlParser(source, linesAbove, xml).element(1);
    } catch (XMLStreamException e) {
      Location at = e.getLocation();
      String cause = String.valueOf(e.getMessage()).replaceFirst("(?s).*Message: ", "");
      throw new InputException(
          source, at == null ? 0 : linesAbove + at.getLineNumber(), "is not valid XML: " + cause);
    }
  }

  private Element element(int depth) throws XMLStreamException, InputException {
    String[] attributes = new String[2 * xml.getAttributeCount()];
    for (int i = 0; i < xml.getAttributeCount(); i++) {
      attributes[2 * i] = xml.getAttributeLocalName(i);
      attributes[2 * i + 1] = xml.getAttributeValue(i);
    }
    Line line = new Line(source, linesAbove + xml.getLocation().getLineNumber(), "");
    if (depth > MAX_DEPTH || ++elements > MAX_ELEMENTS) {
      String limit = depth > MAX_DEPTH ? MAX_DEPTH + " levels" : MAX_ELEMENTS + " elements";
      throw line.error("is past the limit of " + limit);
    }
    Element element = new Element(line, xml.getLocalName(), attributes);

    StringBuilder text = new StringBuilder();
    for (int event = xml.next(); event != XMLStreamConstants.END_ELEMENT; event = xml.next()) {
      if (event == XMLStreamConstants.START_ELEMENT) {
        element.children.add(element(depth + 1));
      } else if (event == XMLStreamConstants.CHARACTERS && element.children.isEmpty()) {
        text.append(xml.getTextCharacters(), xml.getTextStart(), xml.getTextLength());
      } else if (event == XMLStreamConstants.ENTITY_REFERENCE) {
        throw line.error("uses the entity '" + xml.getLocalName() + "'; entities are not loaded");
      }
    }
    element.text = text.toString().strip();
    return element;
  }
}
