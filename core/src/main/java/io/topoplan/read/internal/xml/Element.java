package io.topoplan.read.internal.xml;

import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.read.internal.facts.CpuMasks;
import io.topoplan.read.internal.text.Line;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An XML element that knows its line. */
final class Element {
  final String source;
  final int line;
  final String name;
  final Map<String, String> attributes = new HashMap<>();
  final List<Element> children = new ArrayList<>();
  String text = "";

  Element(String source, int line, String name) {
    this.source = source;
    this.line = line;
    this.name = name;
  }

  /** Returns the attribute, or the empty string. */
  String get(String attribute) {
    return attributes.getOrDefault(attribute, "");
  }

  List<Element> children(String childName) {
    return children.stream().filter(child -> child.name.equals(childName)).toList();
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
