package io.topoplan.json.internal;

import io.topoplan.input.InputException;
import io.topoplan.model.Diagnostic;
import java.util.List;

/** The layout of {@code topoplan/capture/1}, a tar archive, and the codec of its manifest. */
public final class CaptureFormat {
  public static final String MANIFEST = "topoplan/capture.json";
  public static final String OBSERVATIONS = "topoplan/observations.json";

  /** The folder with the output of NVML and the vendors' tools. */
  public static final String SOURCES = "topoplan/sources";

  /** The name of NVML's file in {@link #SOURCES}. */
  public static final String NVML = "nvml.json";

  /** The folder with output that could not be read with the rest. */
  public static final String UNUSED = "topoplan/unused";

  /** The manifest's note that NVIDIA's driver gave nothing. Stored captures have these words. */
  public static final Diagnostic NO_DRIVER =
      Diagnostic.of(
          Diagnostic.Kind.NOTE,
          "Neither NVML nor nvidia-smi could be used; the machine was read from sysfs alone.");

  private static final String SCHEMA = "topoplan/capture/1";

  private CaptureFormat() {}

  /** Returns a manifest, which holds what happened while capturing. */
  public static String writeManifest(List<Diagnostic> diagnostics) {
    return new JsonObject()
        .put("schema", SCHEMA)
        .put("diagnostics", diagnostics, CommonCodec::write)
        .toDocument();
  }

  public static List<Diagnostic> readManifest(String capture, String text) throws InputException {
    JsonValue manifest = JsonValue.parse(capture + "/" + MANIFEST, text);
    manifest.checkSchema(SCHEMA);
    return manifest.get("diagnostics").list(CommonCodec::diagnostic);
  }
}
