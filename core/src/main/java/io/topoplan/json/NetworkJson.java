package io.topoplan.json;

import io.topoplan.json.internal.NetworkCodec;
import io.topoplan.model.Network;

/** Writes a {@link Network} with its groups and cables. docs/formats.md describes the format. */
public final class NetworkJson {
  private NetworkJson() {}

  /** Returns the document. */
  public static String write(Network network) {
    return NetworkCodec.write(network);
  }
}
