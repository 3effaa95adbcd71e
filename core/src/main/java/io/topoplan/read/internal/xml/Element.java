package io.topoplan.read.internal.xml;

import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.CpuMasks;
import io.topoplan.read.internal.text.Line;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An XML element that knows its line. */
final class Element {
  final String source;
  final int line;
  final String name;

  /**
   * Names and values by turns. There are few, and a map for each element costs more than it saves.
   */
  private final String[] attributes;

  final List<Element> children = new ArrayList<>();
  String text = "";

  Element(String source, int line, String name, String[] attributes) {
    this.attributes = attributes;
    this.source = source;
    this.line = line;
    this.name = name;
  }

  /** Returns the attribute, or the empty string. */
  String get(String attribute) {
    for (int i = 0; i < attributes.length; i += 2) {
      if (attributes[i].equals(attribute)) {
        return attributes[i + 1];
      }
    }
    return "";
  }

  List<Element> children(String childName) {
    List<Element> named = new ArrayList<>(children);
    named.removeIf(child -> !child.name.equals(childName));
    return named;
  }

  /** Returns the text of the first element of that name at any depth below, or null. */
  @Nullable String find(String descendant) {
    for (Element child : children) {
      String found = child.name.equals(descendant) ? child.text : child.find(descendant);
      if (found != null) {
        return found;
      }
    }
    return null;
  }

  /** Returns this element's place, for its errors and the readers of values that it offers. */
  Line place() {
    return new Line(source, line, "");
  }

  CpuSet mask(String attribute) throws InputException {
    try {
      return CpuMasks.parse(get(attribute));
    } catch (IllegalArgumentException e) {
      throw place().error(attribute + ": " + e.getMessage());
    }
  }
}
