package io.topoplan.json.internal;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.google.common.base.Ascii;
import io.topoplan.input.InputException;
import io.topoplan.internal.Spelling;
import io.topoplan.model.CpuSet;
import io.topoplan.model.PciAddress;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** A value in a JSON document. When a read fails, the error names its line and field. */
public final class JsonValue {
  /** Reads something from a value. It may also throw {@code IllegalArgumentException}. */
  public interface Reader<T> {
    T read(JsonValue value) throws InputException;
  }

  private static final ObjectMapper MAPPER =
      JsonMapper.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .build();

  private final String source;

  /** Finds the line of a pointer, since the tree keeps no positions. */
  private final ToIntFunction<JsonPointer> lines;

  private final JsonNode node;
  private final String pointer;

  private JsonValue(
      String source, ToIntFunction<JsonPointer> lines, JsonNode node, String pointer) {
    this.source = source;
    this.lines = lines;
    this.node = node;
    this.pointer = pointer;
  }

  public static JsonValue parse(String source, String text) throws InputException {
    try {
      return new JsonValue(source, wanted -> lineOf(wanted, text), MAPPER.readTree(text), "");
    } catch (JsonProcessingException e) {
      throw invalid(source, e);
    }
  }

  private static InputException invalid(String source, JsonProcessingException e) {
    int line = e.getLocation() == null ? 0 : Math.max(0, e.getLocation().getLineNr());
    String cause =
        e.getOriginalMessage().replaceFirst("(?s) \\((start marker|for \\w+ starting).*", "");
    return new InputException(source, line, "is not valid JSON: " + cause);
  }

  /** Takes a field of a large document or, if that is an array, one of its elements. */
  public interface PartTaker {
    void take(String field, JsonValue value) throws InputException;
  }

  /** Reads an object part by part, so that a document of any size needs little memory. */
  public static void stream(String source, InputStream in, PartTaker taker)
      throws InputException, IOException {
    try (JsonParser json = MAPPER.createParser(in).disable(JsonParser.Feature.AUTO_CLOSE_SOURCE)) {
      ObjectReader reader = MAPPER.reader().without(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);
      if (json.nextToken() != JsonToken.START_OBJECT) {
        throw new InputException(source, "is not a JSON object");
      }
      for (String field = json.nextFieldName(); field != null; field = json.nextFieldName()) {
        boolean isArray = json.nextToken() == JsonToken.START_ARRAY;
        for (int i = 0; isArray ? json.nextToken() != JsonToken.END_ARRAY : i == 0; i++) {
          int line = json.currentTokenLocation().getLineNr();
          JsonValue part =
              new JsonValue(
                  source,
                  pointer -> line,
                  reader.readTree(json),
                  "/" + field + (isArray ? "/" + i : ""));
          try {
            taker.take(field, part);
          } catch (IllegalArgumentException | IllegalStateException e) {
            throw part.error(String.valueOf(e.getMessage()));
          }
        }
      }
    } catch (JsonProcessingException e) {
      throw invalid(source, e);
    }
  }

  public String source() {
    return source;
  }

  public JsonNode node() {
    return node;
  }

  public JsonValue get(String field) {
    return new JsonValue(source, lines, node.path(field), pointer + "/" + field);
  }

  public boolean isPresent() {
    return !node.isMissingNode() && !node.isNull();
  }

  /** Checks that this is the named document, and in a version that this release knows. */
  public void checkSchema(String expected) throws InputException {
    get("schema").checkIsSchema(expected);
  }

  void checkIsSchema(String expected) throws InputException {
    String schema = string();
    if (!schema.equals(expected)) {
      boolean sameKind = schema.startsWith(expected.substring(0, expected.lastIndexOf('/') + 1));
      String found = Ascii.truncate(schema, 60, "...");
      String hint = sameKind ? "; a newer topoplan wrote it" : "";
      throw error("is " + found + ", not " + expected + hint);
    }
  }

  /** Applies a reader, and turns its {@code IllegalArgumentException} into an error here. */
  public <T> T as(Reader<T> reader) throws InputException {
    try {
      return reader.read(this);
    } catch (IllegalArgumentException e) {
      throw error(String.valueOf(e.getMessage()));
    }
  }

  /** Returns null for a field that is null or absent. */
  public <T> @Nullable T orNull(Reader<T> reader) throws InputException {
    return isPresent() ? as(reader) : null;
  }

  public <T> Optional<T> optional(Reader<T> reader) throws InputException {
    return Optional.ofNullable(orNull(reader));
  }

  /** Returns an array's elements; none for a field that is null or absent. */
  public <T> List<T> list(Reader<T> reader) throws InputException {
    expect(!isPresent() || node.isArray(), "an array");
    List<T> items = new ArrayList<>();
    for (int i = 0; i < node.size(); i++) {
      items.add(new JsonValue(source, lines, node.get(i), pointer + "/" + i).as(reader));
    }
    return items;
  }

  public String string() throws InputException {
    expect(node.isTextual(), "a string");
    return node.textValue();
  }

  /** Reads a whole number that is small enough to index an array with. */
  public int index() throws InputException {
    expect(
        node.isInt() && node.intValue() >= 0 && node.intValue() < CpuSet.LIMIT,
        "a whole number below " + CpuSet.LIMIT);
    return node.intValue();
  }

  public long wholeNumber() throws InputException {
    expect(
        node.isIntegralNumber() && node.canConvertToLong() && node.longValue() >= 0,
        "a whole number");
    return node.longValue();
  }

  public double number() throws InputException {
    expect(
        node.isNumber() && node.doubleValue() >= 0 && Double.isFinite(node.doubleValue()),
        "a number from 0 up");
    return node.doubleValue();
  }

  public boolean bool() throws InputException {
    expect(node.isBoolean(), "true or false");
    return node.booleanValue();
  }

  public boolean bool(boolean ifAbsent) throws InputException {
    return isPresent() ? bool() : ifAbsent;
  }

  public CpuSet cpus() throws InputException {
    return as(value -> CpuSet.parse(value.string()));
  }

  public PciAddress pci() throws InputException {
    return as(value -> PciAddress.parse(value.string()));
  }

  public <E extends Enum<E>> E constant(Class<E> type) throws InputException {
    for (E constant : type.getEnumConstants()) {
      if (Spelling.of(constant).equalsIgnoreCase(string())) {
        return constant;
      }
    }
    throw error(
        "must be one of "
            + Arrays.stream(type.getEnumConstants()).map(Spelling::of).collect(joining(", ")));
  }

  private void expect(boolean holds, String what) throws InputException {
    if (!holds) {
      throw error(node.isMissingNode() ? "is missing" : "must be " + what);
    }
  }

  public InputException error(String problem) {
    return new InputException(
        source, line(), pointer.isEmpty() ? problem : pointer + ": " + problem);
  }

  private int line() {
    JsonPointer target = JsonPointer.compile(pointer);
    return lines.applyAsInt(node.isMissingNode() && target.head() != null ? target.head() : target);
  }

  private static int lineOf(JsonPointer wanted, String text) {
    try (JsonParser parser = new JsonFactory().createParser(text)) {
      while (parser.nextToken() != null) {
        if (parser.getParsingContext().pathAsPointer().equals(wanted)) {
          return parser.currentTokenLocation().getLineNr();
        }
      }
      return 0;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
