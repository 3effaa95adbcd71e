package io.topoplan.json.internal;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.util.MinimalPrettyPrinter;
import com.google.common.collect.Lists;
import io.topoplan.internal.Spelling;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A JSON object to be written. It goes straight to a generator, since starting an object mapper
 * takes longer than planning does.
 */
public final class JsonObject {
  private final Map<String, @Nullable Object> fields = new LinkedHashMap<>();

  /**
   * Adds a field. An empty optional is null, a list an array, an enum its {@link Spelling#of
   * spelling}, and anything but a number, boolean or object its {@code toString}.
   */
  public JsonObject put(String name, @Nullable Object value) {
    fields.put(name, value);
    return this;
  }

  /** Adds an array whose values are made as it is written, so that a long one takes no memory. */
  public <T> JsonObject put(String name, List<T> items, Function<T, ?> asValue) {
    return put(name, Lists.transform(items, asValue::apply));
  }

  /** Returns the document, with a line for each field and for each element of a field's array. */
  public String toDocument() {
    StringWriter text = new StringWriter();
    try {
      writeTo(text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text.toString();
  }

  /** Writes that document, and leaves the writer open. */
  public void writeTo(Writer out) throws IOException {
    try (JsonGenerator json =
        new JsonFactory().createGenerator(out).disable(JsonGenerator.Feature.AUTO_CLOSE_TARGET)) {
      write(json.setPrettyPrinter(new TwoLevels()), this);
      json.writeRaw('\n');
    }
  }

  private static void write(JsonGenerator json, @Nullable Object value) throws IOException {
    if (value instanceof Optional<?> optional) {
      write(json, optional.orElse(null));
    } else if (value instanceof JsonObject object) {
      json.writeStartObject();
      for (Map.Entry<String, @Nullable Object> field : object.fields.entrySet()) {
        json.writeFieldName(field.getKey());
        write(json, field.getValue());
      }
      json.writeEndObject();
    } else if (value instanceof List<?> list) {
      json.writeStartArray();
      for (Object item : list) {
        write(json, item);
      }
      json.writeEndArray();
    } else if (value == null || value instanceof Number || value instanceof Boolean) {
      json.writeObject(value);
    } else {
      json.writeString(
          value instanceof Enum<?> constant ? Spelling.of(constant) : value.toString());
    }
  }

  /** Breaks lines at the top two levels only. */
  private static final class TwoLevels extends MinimalPrettyPrinter {
    private static final long serialVersionUID = 1;

    private static String breakBefore(JsonGenerator json, String otherwise) {
      return switch (json.getOutputContext().getNestingDepth()) {
        case 1 -> "\n  ";
        case 2 -> json.getOutputContext().inArray() ? "\n    " : otherwise;
        default -> otherwise;
      };
    }

    @Override
    public void beforeObjectEntries(JsonGenerator json) throws IOException {
      json.writeRaw(breakBefore(json, ""));
    }

    @Override
    public void writeObjectEntrySeparator(JsonGenerator json) throws IOException {
      json.writeRaw("," + breakBefore(json, " "));
    }

    @Override
    public void writeObjectFieldValueSeparator(JsonGenerator json) throws IOException {
      json.writeRaw(": ");
    }

    @Override
    public void writeEndObject(JsonGenerator json, int entries) throws IOException {
      json.writeRaw(json.getOutputContext().getNestingDepth() == 1 ? "\n}" : "}");
    }

    @Override
    public void beforeArrayValues(JsonGenerator json) throws IOException {
      json.writeRaw(breakBefore(json, ""));
    }

    @Override
    public void writeArrayValueSeparator(JsonGenerator json) throws IOException {
      json.writeRaw("," + breakBefore(json, " "));
    }

    @Override
    public void writeEndArray(JsonGenerator json, int values) throws IOException {
      json.writeRaw(values > 0 && json.getOutputContext().getNestingDepth() == 2 ? "\n  ]" : "]");
    }
  }
}
