package io.topoplan.input.internal;

import io.topoplan.input.InputException;
import io.topoplan.internal.Limits;
import java.io.IOException;
import java.io.InputStream;

/** Enforces the limit on a source's size, both as it is stored and once it is decompressed. */
public final class SourceBytes {
  private SourceBytes() {}

  public static byte[] readAll(String name, InputStream stream) throws IOException, InputException {
    byte[] bytes = stream.readNBytes(Limits.SOURCE_BYTES + 1);
    if (bytes.length > Limits.SOURCE_BYTES) {
      throw new InputException(
          name, "is larger than the limit of " + (Limits.SOURCE_BYTES >> 20) + " MiB");
    }
    return bytes;
  }
}
