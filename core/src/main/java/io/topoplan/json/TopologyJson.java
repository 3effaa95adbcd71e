package io.topoplan.json;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.internal.JsonValue;
import io.topoplan.json.internal.TopologyCodec;
import io.topoplan.model.Topology;
import java.io.IOException;
import java.io.Writer;

/** A topology as JSON, in the schema {@code topoplan/topology/1}. Nothing is lost either way. */
public final class TopologyJson {

  private TopologyJson() {}

  /** Returns the document. The same topology always gives the same text. */
  public static String write(Topology topology) {
    return TopologyCodec.write(topology).toDocument();
  }

  /** Writes that document without holding it in memory, and leaves the writer open. */
  public static void write(Topology topology, Writer out) throws IOException {
    TopologyCodec.write(topology).writeTo(out);
  }

  /**
   * Reads a document. Fields that this release does not know are ignored.
   *
   * @throws InputException if it is not a topology, or contradicts itself
   */
  public static Topology read(Source source) throws InputException {
    return JsonValue.parse(source.name(), source.text()).as(TopologyCodec::read);
  }
}
