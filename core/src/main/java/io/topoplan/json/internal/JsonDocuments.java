package io.topoplan.json.internal;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import io.topoplan.input.InputException;

/** Parses JSON text, and reports faults as input errors. */
public final class JsonDocuments {
  private static final ObjectMapper MAPPER =
      JsonMapper.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .build();

  private JsonDocuments() {}

  public static JsonNode parse(String source, String text) throws InputException {
    try {
      return MAPPER.readTree(text);
    } catch (JsonProcessingException e) {
      int line = e.getLocation() == null ? 0 : Math.max(0, e.getLocation().getLineNr());
      String cause =
          e.getOriginalMessage().replaceFirst("(?s) \\((start marker|for \\w+ starting).*", "");
      throw new InputException(source, line, "is not valid JSON: " + cause);
    }
  }
}
