package io.topoplan.read;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.internal.Decompression;
import io.topoplan.model.Network;
import io.topoplan.read.internal.network.DiscoveryText;
import io.topoplan.slurm.TopologyConf;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Reads any description of a network, which it recognises by its content: the output of {@code
 * ibnetdiscover} (also {@code -p}), {@code iblinkinfo} (also {@code -l}) or {@code scontrol show
 * topology}, or Slurm's topology.conf or topology.yaml. It may be compressed.
 */
public final class NetworkReader {
  /** Progress lines may fill all of this, and count as a sign of the fabric's tools. */
  private static final int BYTES_TO_RECOGNISE = 64 << 10;

  private NetworkReader() {}

  /**
   * Reads a file, and any that it includes.
   *
   * @throws InputException if it is none of those, is cut off, or contradicts itself
   */
  public static Network read(Path file) throws InputException {
    String name = file.toString();
    try (InputStream stream = Files.newInputStream(file)) {
      InputStream plain = Decompression.open(stream);
      // A pipe can be read only once, and has no folder with files to include.
      return Files.isRegularFile(file) && !isFabric(plain)
          ? TopologyConf.read(file)
          : read(name, plain);
    } catch (IOException e) {
      throw new InputException(name, e);
    }
  }

  /**
   * Reads a stream to its end, and leaves it open.
   *
   * @throws InputException as {@link #read(Path)} does
   */
  public static Network read(String name, InputStream stream) throws InputException {
    try {
      InputStream plain = Decompression.open(stream);
      return isFabric(plain)
          ? Network.of(DiscoveryText.read(name, plain))
          : TopologyConf.read(Source.read(name, plain));
    } catch (IOException e) {
      throw new InputException(name, e);
    }
  }

  private static boolean isFabric(InputStream plain) throws IOException {
    plain.mark(BYTES_TO_RECOGNISE);
    byte[] start = plain.readNBytes(BYTES_TO_RECOGNISE);
    plain.reset();
    return DiscoveryText.isStartOfOne(new ByteArrayInputStream(start));
  }
}
