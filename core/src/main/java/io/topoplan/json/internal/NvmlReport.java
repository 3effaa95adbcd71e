package io.topoplan.json.internal;

import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What NVML returned, uninterpreted, and its codec for {@code topoplan/nvml/1}. The numbers are
 * those of nvml.h. Null means that a call failed or does not exist.
 */
public record NvmlReport(@Nullable String driverVersion, List<Device> gpus, List<Pair> pairs) {
  private static final String SCHEMA = "topoplan/nvml/1";

  /** A number that NVML gives for a GPU. */
  public enum Figure {
    MINOR("minor"),
    COMPUTE_CAPABILITY("computeCapability"),
    MEMORY_BYTES("memoryBytes"),
    USED_BYTES("usedBytes"),
    PROCESSES("processes"),
    /** The processes that are neither a desktop's nor a daemon. */
    JOBS("jobs"),
    MIG_MODE("migMode"),
    PERSISTENCE_MODE("persistenceMode"),
    NUMA_NODE_ID("numaNodeId"),
    MAX_PCIE_GENERATION("maxPcieGeneration"),
    MAX_PCIE_WIDTH("maxPcieWidth"),
    PCIE_WIDTH("pcieWidth");

    private final String field;

    Figure(String field) {
      this.field = field;
    }
  }

  /** A GPU, which has either an error or details. */
  public record Device(
      int index,
      @Nullable String pci,
      @Nullable String uuid,
      @Nullable Failure error,
      Details details) {}

  public record Failure(int status, String text) {}

  public record Details(
      @Nullable String name,
      @Nullable String vbios,
      @Nullable CpuSet cpuAffinity,
      @Nullable CpuSet memoryAffinity,
      Map<Figure, Long> figures,
      List<Nvlink> nvlinks,
      @Nullable List<MigDevice> migDevices,
      @Nullable Fabric fabric) {
    public static final Details NONE =
        new Details(null, null, null, null, Map.of(), List.of(), null, null);
  }

  public record Fabric(
      long state, long status, String clusterUuid, long cliqueId, long healthMask) {}

  public record Nvlink(
      int link,
      boolean active,
      @Nullable Long version,
      @Nullable Long remoteType,
      @Nullable String remotePci) {}

  public record MigDevice(
      @Nullable String name,
      @Nullable String uuid,
      @Nullable Long gpuInstanceId,
      @Nullable Long computeInstanceId,
      @Nullable MigSize size) {}

  public record MigSize(long gpuSlices, long computeSlices, long mebibytes) {}

  public record Pair(int a, int b, @Nullable Long commonAncestor, @Nullable Long p2pRead) {}

  public String write() {
    return new JsonObject()
        .put("schema", SCHEMA)
        .put("driverVersion", driverVersion)
        .put("gpus", gpus, NvmlReport::writeGpu)
        .put("pairs", pairs, NvmlReport::writePair)
        .toDocument();
  }

  private static JsonObject writeGpu(Device gpu) {
    JsonObject json =
        new JsonObject().put("index", gpu.index).put("pci", gpu.pci).put("uuid", gpu.uuid);
    if (gpu.error != null) {
      return json.put("error", gpu.error.status).put("errorText", gpu.error.text);
    }
    Details details = gpu.details;
    json.put("name", details.name)
        .put("vbios", details.vbios)
        .put("cpuAffinity", details.cpuAffinity)
        .put("memoryAffinity", details.memoryAffinity);
    details.figures.forEach((figure, value) -> json.put(figure.field, value));
    if (details.migDevices != null) {
      json.put("migDevices", details.migDevices, NvmlReport::writeMigDevice);
    }
    Fabric fabric = details.fabric;
    if (fabric != null) {
      json.put(
          "fabric",
          new JsonObject()
              .put("state", fabric.state)
              .put("status", fabric.status)
              .put("clusterUuid", fabric.clusterUuid)
              .put("cliqueId", fabric.cliqueId)
              .put("healthMask", fabric.healthMask));
    }
    return json.put("nvlinks", details.nvlinks, NvmlReport::writeLink);
  }

  private static JsonObject writeMigDevice(MigDevice device) {
    JsonObject json =
        new JsonObject()
            .put("name", device.name)
            .put("uuid", device.uuid)
            .put("gpuInstanceId", device.gpuInstanceId)
            .put("computeInstanceId", device.computeInstanceId);
    return device.size == null
        ? json
        : json.put("gpuSlices", device.size.gpuSlices)
            .put("computeSlices", device.size.computeSlices)
            .put("mebibytes", device.size.mebibytes);
  }

  private static JsonObject writeLink(Nvlink link) {
    return new JsonObject()
        .put("link", link.link)
        .put("active", link.active)
        .put("version", link.version)
        .put("remoteType", link.remoteType)
        .put("remotePci", link.remotePci);
  }

  private static JsonObject writePair(Pair pair) {
    return new JsonObject()
        .put("a", pair.a)
        .put("b", pair.b)
        .put("commonAncestor", pair.commonAncestor)
        .put("p2pRead", pair.p2pRead);
  }

  public static NvmlReport read(JsonValue json) throws InputException {
    json.checkSchema(SCHEMA);
    return new NvmlReport(
        text(json, "driverVersion"),
        json.get("gpus").list(NvmlReport::readGpu),
        json.get("pairs").list(NvmlReport::readPair));
  }

  private static Device readGpu(JsonValue json) throws InputException {
    Map<Figure, Long> figures = new EnumMap<>(Figure.class);
    for (Figure figure : Figure.values()) {
      json.get(figure.field)
          .optional(JsonValue::wholeNumber)
          .ifPresent(value -> figures.put(figure, value));
    }
    Details details =
        new Details(
            text(json, "name"),
            text(json, "vbios"),
            json.get("cpuAffinity").orNull(JsonValue::cpus),
            json.get("memoryAffinity").orNull(JsonValue::cpus),
            figures,
            json.get("nvlinks").list(NvmlReport::readLink),
            json.get("migDevices").orNull(all -> all.list(NvmlReport::readMigDevice)),
            json.get("fabric").orNull(NvmlReport::readFabric));
    Failure error =
        json.get("error")
            .orNull(status -> new Failure(status.index(), json.get("errorText").string()));
    return new Device(
        json.get("index").index(),
        json.get("pci").orNull(pci -> pci.pci().toString()),
        text(json, "uuid"),
        error,
        details);
  }

  private static Fabric readFabric(JsonValue json) throws InputException {
    return new Fabric(
        json.get("state").wholeNumber(),
        json.get("status").wholeNumber(),
        json.get("clusterUuid").string(),
        json.get("cliqueId").wholeNumber(),
        json.get("healthMask").wholeNumber());
  }

  private static MigDevice readMigDevice(JsonValue json) throws InputException {
    return new MigDevice(
        text(json, "name"),
        text(json, "uuid"),
        number(json, "gpuInstanceId"),
        number(json, "computeInstanceId"),
        json.get("gpuSlices")
            .orNull(
                slices ->
                    new MigSize(
                        slices.wholeNumber(),
                        json.get("computeSlices").wholeNumber(),
                        json.get("mebibytes").wholeNumber())));
  }

  private static Nvlink readLink(JsonValue json) throws InputException {
    return new Nvlink(
        json.get("link").index(),
        json.get("active").bool(),
        number(json, "version"),
        number(json, "remoteType"),
        text(json, "remotePci"));
  }

  private static Pair readPair(JsonValue json) throws InputException {
    return new Pair(
        json.get("a").index(),
        json.get("b").index(),
        number(json, "commonAncestor"),
        number(json, "p2pRead"));
  }

  private static @Nullable String text(JsonValue json, String field) throws InputException {
    return json.get(field).orNull(JsonValue::string);
  }

  private static @Nullable Long number(JsonValue json, String field) throws InputException {
    return json.get(field).orNull(JsonValue::wholeNumber);
  }
}
