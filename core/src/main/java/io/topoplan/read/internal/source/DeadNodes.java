package io.topoplan.read.internal.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.internal.CaptureFormat;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.sysfs.SysfsReader;
import io.topoplan.read.internal.text.SmiFailures;
import io.topoplan.read.internal.tree.Archives;
import io.topoplan.read.internal.tree.DiskTree;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Pattern;

/** Finds out what can still be known of a node whose driver or capture is broken. */
public final class DeadNodes {
  private static final Pattern HOST_NAME = Pattern.compile("[\\w.-]{1,253}");

  private DeadNodes() {}

  /**
   * Returns how NVIDIA's driver failed, if it answered nothing. A capture that shows no NVIDIA GPU
   * on the bus is sound even so, since nodes of all kinds often share an image with nvidia-smi.
   */
  public static Optional<String> driverFailure(Topology node) {
    boolean unanswered =
        node.gpus().stream().anyMatch(gpu -> gpu.vendor() == Vendor.NVIDIA)
            && node.diagnostics().contains(CaptureFormat.NO_DRIVER);
    return node.diagnostics().stream()
        .filter(each -> each.kind().isFault())
        .filter(each -> unanswered || (node.gpus().isEmpty() && SmiFailures.isQuote(each)))
        .map(Diagnostic::text)
        .findFirst();
  }

  /** Returns the host name in a capture, which may be damaged further on. */
  public static Optional<String> hostName(Path capture) {
    return hostNameFile(capture)
        .map(bytes -> new String(bytes, UTF_8).strip())
        .filter(HOST_NAME.asMatchPredicate());
  }

  private static Optional<byte[]> hostNameFile(Path capture) {
    if (Files.isDirectory(capture)) {
      return Optional.ofNullable(new DiskTree(capture).bytes(SysfsReader.HOST_NAME));
    }
    try (InputStream stream = Source.read(capture).open()) {
      return Archives.isTar(stream)
          ? Optional.ofNullable(
              Archives.salvage(capture.toString(), stream).bytes(SysfsReader.HOST_NAME))
          : Optional.empty();
    } catch (IOException | InputException nothingLeft) {
      return Optional.empty();
    }
  }
}
