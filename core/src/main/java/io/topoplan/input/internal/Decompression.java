package io.topoplan.input.internal;

import java.io.BufferedInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Set;
import org.apache.commons.compress.compressors.CompressorException;
import org.apache.commons.compress.compressors.CompressorStreamFactory;

/** Undoes the compression of any input, which Commons Compress recognises by its content. */
public final class Decompression {
  private static final Set<String> SUPPORTED =
      Set.of(
          CompressorStreamFactory.GZIP, CompressorStreamFactory.BZIP2, CompressorStreamFactory.XZ);

  /** Enough for {@code xz -9}. */
  private static final int MAX_KIBIBYTES = 70 << 10;

  private Decompression() {}

  /** Returns the plain bytes, in a stream that supports {@code mark}. */
  public static InputStream open(InputStream stream) throws IOException {
    InputStream bytes = new BufferedInputStream(new Unseekable(stream));
    String format;
    try {
      format = CompressorStreamFactory.detect(bytes);
    } catch (CompressorException notCompressed) {
      return bytes;
    }
    if (!SUPPORTED.contains(format)) {
      throw new IOException(
          "it is compressed with " + format + "; unpack it, or use gzip, bzip2 or xz");
    }
    return new BufferedInputStream(
        new CompressorStreamFactory(/* decompressUntilEOF= */ true, MAX_KIBIBYTES)
            .createCompressorInputStream(format, bytes));
  }

  /** Java 17 answers {@code available} for a file by seeking, which fails on a named pipe. */
  private static final class Unseekable extends FilterInputStream {
    Unseekable(InputStream in) {
      super(in);
    }

    @Override
    public int available() {
      return 0;
    }
  }
}
