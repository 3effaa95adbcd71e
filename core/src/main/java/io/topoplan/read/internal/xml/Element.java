package io.topoplan.read.internal.xml;

import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import io.topoplan.model.internal.CpuMasks;
import io.topoplan.read.internal.text.Line;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An XML element that knows its line. */
final class Element {
  /** Where it starts. The line reads values and reports errors; its text is empty. */
  final Line line;

  final String name;

  /** Names and values alternate. There are too few for a map to pay. */
  private final String[] attributes;

  final List<Element> children = new ArrayList<>();
  String text = "";

  Element(Line line, String name, String[] attributes) {
    this.line = line;
    this.name = name;
    this.attributes = attributes;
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

  InputException error(String problem) {
    return line.error(problem);
  }

  NumaId numaId(String attribute) throws InputException {
    return line.numaId(get(attribute));
  }

  CpuSet mask(String attribute) throws InputException {
    try {
      return CpuMasks.parse(get(attribute));
    } catch (IllegalArgumentException e) {
      throw error(attribute + ": " + e.getMessage());
    }
  }
}
