package io.topoplan.host.internal.nvml;

import com.sun.jna.Pointer;
import io.topoplan.internal.Limits;
import io.topoplan.json.internal.JsonObject;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * Writes down what NVML returns, uninterpreted, so that a capture holds it like any other source.
 */
public final class NvmlReportWriter {
  private static final int MAX_NVLINKS = 36;
  private static final int FIELD_NVLINK_STATE = 165;
  private static final int P2P_CAPABILITY_READ = 0;
  private static final int SCOPE_NUMA_NODE = 0;
  private static final int GPU_IS_LOST = 15;
  private static final int RESET_REQUIRED = 16;

  private final Nvml nvml;
  private final Map<Integer, Pointer> working = new TreeMap<>();

  private NvmlReportWriter(Nvml nvml) {
    this.nvml = nvml;
  }

  /** Returns the report as JSON, or nothing if the library is not installed. */
  public static Optional<String> of(String library) throws IOException {
    return Nvml.using(library, nvml -> new NvmlReportWriter(nvml).write().toDocument());
  }

  private JsonObject write() throws IOException {
    Long count = nvml.number("nvmlDeviceGetCount_v2");
    if (count == null) {
      throw new IOException(nvml.describe(nvml.lastStatus()));
    }
    List<JsonObject> gpus =
        IntStream.range(0, (int) Math.min(count, Limits.GPUS + 1)).mapToObj(this::gpu).toList();
    List<JsonObject> pairs = new ArrayList<>();
    working.forEach(
        (a, one) ->
            working.forEach(
                (b, other) -> {
                  if (a < b) {
                    pairs.add(
                        new JsonObject()
                            .put("a", a)
                            .put("b", b)
                            .put(
                                "commonAncestor",
                                nvml.number("nvmlDeviceGetTopologyCommonAncestor", one, other))
                            .put(
                                "p2pRead",
                                nvml.number(
                                    "nvmlDeviceGetP2PStatus", one, other, P2P_CAPABILITY_READ)));
                  }
                }));
    return new JsonObject()
        .put("schema", "topoplan/nvml/1")
        .put("driverVersion", nvml.text("nvmlSystemGetDriverVersion"))
        .put("gpus", gpus)
        .put("pairs", pairs);
  }

  private JsonObject gpu(int index) {
    JsonObject gpu = new JsonObject().put("index", index);
    Pointer device = nvml.device(index);
    String address = device == null ? null : nvml.busId("nvmlDeviceGetPciInfo_v3", device);
    if (device == null || address == null) {
      return withError(gpu);
    }
    gpu.put("pci", address).put("uuid", nvml.text("nvmlDeviceGetUUID", device));
    if (nvml.lastStatus() == GPU_IS_LOST || nvml.lastStatus() == RESET_REQUIRED) {
      return withError(gpu);
    }
    working.put(index, device);
    int[] capability = nvml.twoNumbers("nvmlDeviceGetCudaComputeCapability", device);
    int[] mig = nvml.twoNumbers("nvmlDeviceGetMigMode", device);
    return gpu.put("name", nvml.text("nvmlDeviceGetName", device))
        .put("minor", nvml.number("nvmlDeviceGetMinorNumber", device))
        .put("computeCapability", capability == null ? null : capability[0] * 10 + capability[1])
        .put("migMode", mig == null ? null : mig[0])
        .put("vbios", nvml.text("nvmlDeviceGetVbiosVersion", device))
        .put("persistenceMode", nvml.number("nvmlDeviceGetPersistenceMode", device))
        .put("cpuAffinity", nvml.mask("nvmlDeviceGetCpuAffinity", device))
        .put("memoryAffinity", nvml.mask("nvmlDeviceGetMemoryAffinity", device, SCOPE_NUMA_NODE))
        .put("numaNodeId", nvml.number("nvmlDeviceGetNumaNodeId", device))
        .put("maxPcieGeneration", nvml.number("nvmlDeviceGetMaxPcieLinkGeneration", device))
        .put("maxPcieWidth", nvml.number("nvmlDeviceGetMaxPcieLinkWidth", device))
        .put("pcieWidth", nvml.number("nvmlDeviceGetCurrPcieLinkWidth", device))
        .put("nvlinks", nvlinks(device));
  }

  private JsonObject withError(JsonObject gpu) {
    return gpu.put("error", nvml.lastStatus()).put("errorText", nvml.describe(nvml.lastStatus()));
  }

  private List<JsonObject> nvlinks(Pointer device) {
    List<JsonObject> links = new ArrayList<>();
    for (int link = 0; link < MAX_NVLINKS; link++) {
      // From Hopper on a link can sleep, which only the field tells from being down.
      Long state = nvml.field(device, FIELD_NVLINK_STATE, link);
      state = state != null ? state : nvml.number("nvmlDeviceGetNvLinkState", device, link);
      if (state != null) {
        links.add(
            new JsonObject()
                .put("link", link)
                .put("active", state == 1 || state == 2)
                .put("version", nvml.number("nvmlDeviceGetNvLinkVersion", device, link))
                .put("remoteType", nvml.number("nvmlDeviceGetNvLinkRemoteDeviceType", device, link))
                .put("remotePci", nvml.busId("nvmlDeviceGetNvLinkRemotePciInfo_v2", device, link)));
      }
    }
    return links;
  }
}
