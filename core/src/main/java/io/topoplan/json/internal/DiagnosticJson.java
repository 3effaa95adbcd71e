package io.topoplan.json.internal;

import io.topoplan.input.InputException;
import io.topoplan.model.Diagnostic;

/** A diagnostic as topologies and captures both store it. */
public final class DiagnosticJson {
  private DiagnosticJson() {}

  public static JsonObject write(Diagnostic diagnostic) {
    return new JsonObject().put("kind", diagnostic.kind()).put("text", diagnostic.text());
  }

  public static Diagnostic read(JsonValue json) throws InputException {
    return new Diagnostic(
        json.get("kind").constant(Diagnostic.Kind.class), json.get("text").string());
  }
}
