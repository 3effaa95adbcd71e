package io.topoplan.host.internal.nvml;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import io.topoplan.host.internal.procfs.Procfs;
import io.topoplan.internal.Limits;
import io.topoplan.json.internal.NvmlReport;
import io.topoplan.json.internal.NvmlReport.Figure;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Asks NVML about every GPU and every pair, and records the answers in a report. */
public final class NvmlSurvey {
  private static final int MAX_NVLINKS = 36;
  private static final int FIELD_NVLINK_STATE = 165;
  private static final int P2P_CAPABILITY_READ = 0;
  private static final int SCOPE_NUMA_NODE = 0;
  private static final int GPU_IS_LOST = 15;
  private static final int RESET_REQUIRED = 16;
  private static final int FABRIC_INFO_BYTES = 36;

  private final Nvml nvml;
  private final Procfs proc;
  private final SortedMap<Integer, Pointer> working = new TreeMap<>();

  private NvmlSurvey(Nvml nvml, Procfs proc) {
    this.proc = proc;
    this.nvml = nvml;
  }

  /** Returns the report as JSON, or nothing if the library is not installed. */
  public static Optional<String> of(String library, Procfs proc) throws IOException {
    return Nvml.using(library, nvml -> new NvmlSurvey(nvml, proc).ask().write());
  }

  private NvmlReport ask() throws IOException {
    Long count = nvml.number("nvmlDeviceGetCount_v2");
    if (count == null) {
      throw new IOException(nvml.describe(nvml.lastStatus()));
    }
    List<NvmlReport.Device> gpus =
        IntStream.range(0, (int) Math.min(count, Limits.GPUS + 1)).mapToObj(this::gpu).toList();
    List<NvmlReport.Pair> pairs = new ArrayList<>();
    working.forEach(
        (a, one) ->
            working.tailMap(a + 1).forEach((b, other) -> pairs.add(pair(a, one, b, other))));
    return new NvmlReport(nvml.text("nvmlSystemGetDriverVersion"), gpus, pairs);
  }

  private NvmlReport.Pair pair(int a, Pointer one, int b, Pointer other) {
    return new NvmlReport.Pair(
        a,
        b,
        nvml.number("nvmlDeviceGetTopologyCommonAncestor", one, other),
        nvml.number("nvmlDeviceGetP2PStatus", one, other, P2P_CAPABILITY_READ));
  }

  private NvmlReport.Device gpu(int index) {
    Pointer device = nvml.device(index);
    String address = device == null ? null : nvml.busId("nvmlDeviceGetPciInfo_v3", device);
    String uuid = device == null || address == null ? null : nvml.text("nvmlDeviceGetUUID", device);
    int status = nvml.lastStatus();
    if (device == null || address == null || status == GPU_IS_LOST || status == RESET_REQUIRED) {
      NvmlReport.Failure failure = new NvmlReport.Failure(status, nvml.describe(status));
      return new NvmlReport.Device(index, address, uuid, failure, NvmlReport.Details.NONE);
    }
    working.put(index, device);
    return new NvmlReport.Device(index, address, uuid, null, details(device));
  }

  private NvmlReport.Details details(Pointer device) {
    Map<Figure, Long> figures = new EnumMap<>(Figure.class);
    NvmlProcesses processes = new NvmlProcesses(nvml, device);
    for (Figure figure : Figure.values()) {
      Optional.ofNullable(figure(figure, device, processes))
          .ifPresent(value -> figures.put(figure, value));
    }
    return new NvmlReport.Details(
        nvml.text("nvmlDeviceGetName", device),
        nvml.text("nvmlDeviceGetVbiosVersion", device),
        nvml.mask("nvmlDeviceGetCpuAffinity", device),
        nvml.mask("nvmlDeviceGetMemoryAffinity", device, SCOPE_NUMA_NODE),
        figures,
        nvlinks(device),
        figures.getOrDefault(Figure.MIG_MODE, 0L) == 1 ? NvmlMigDevices.of(nvml, device) : null,
        fabric(device));
  }

  private @Nullable Long figure(Figure figure, Pointer device, NvmlProcesses processes) {
    return switch (figure) {
      case MINOR -> nvml.number("nvmlDeviceGetMinorNumber", device);
      case PERSISTENCE_MODE -> nvml.number("nvmlDeviceGetPersistenceMode", device);
      case NUMA_NODE_ID -> nvml.number("nvmlDeviceGetNumaNodeId", device);
      case MAX_PCIE_GENERATION -> nvml.number("nvmlDeviceGetMaxPcieLinkGeneration", device);
      case MAX_PCIE_WIDTH -> nvml.number("nvmlDeviceGetMaxPcieLinkWidth", device);
      case PCIE_WIDTH -> nvml.number("nvmlDeviceGetCurrPcieLinkWidth", device);
      case PROCESSES -> processes.isListed ? Long.valueOf(processes.all.size()) : null;
      case JOBS -> processes.isListed ? Long.valueOf(processes.jobs(proc).size()) : null;
      case MEMORY_BYTES, USED_BYTES -> {
        long[] totalFreeUsed = new long[3];
        yield nvml.call("nvmlDeviceGetMemoryInfo", device, totalFreeUsed)
            ? Long.valueOf(totalFreeUsed[figure == Figure.MEMORY_BYTES ? 0 : 2])
            : null;
      }
      case MIG_MODE -> {
        int[] modes = nvml.twoNumbers("nvmlDeviceGetMigMode", device);
        yield modes == null ? null : Long.valueOf(modes[0]);
      }
      case COMPUTE_CAPABILITY -> {
        int[] version = nvml.twoNumbers("nvmlDeviceGetCudaComputeCapability", device);
        yield version == null ? null : Long.valueOf(version[0] * 10L + version[1]);
      }
    };
  }

  /** The older call, before driver 550, has the same fields without the version and the health. */
  private NvmlReport.@Nullable Fabric fabric(Pointer device) {
    try (Memory info = Nvml.zeroed(FABRIC_INFO_BYTES)) {
      info.setInt(0, 2 << 24 | FABRIC_INFO_BYTES);
      Pointer fields = info.share(Integer.BYTES);
      if (!nvml.call("nvmlDeviceGetGpuFabricInfoV", device, info)
          && !nvml.call("nvmlDeviceGetGpuFabricInfo", device, fields)) {
        return null;
      }
      ByteBuffer uuid = ByteBuffer.wrap(fields.getByteArray(0, 16));
      return new NvmlReport.Fabric(
          Byte.toUnsignedLong(fields.getByte(24)),
          Integer.toUnsignedLong(fields.getInt(16)),
          new UUID(uuid.getLong(), uuid.getLong()).toString(),
          Integer.toUnsignedLong(fields.getInt(20)),
          Integer.toUnsignedLong(fields.getInt(28)));
    }
  }

  private List<NvmlReport.Nvlink> nvlinks(Pointer device) {
    List<NvmlReport.Nvlink> links = new ArrayList<>();
    for (int link = 0; link < MAX_NVLINKS; link++) {
      // From Hopper on a link can sleep, and only this field tells that from being down.
      Long state = nvml.field(device, FIELD_NVLINK_STATE, link);
      state = state != null ? state : nvml.number("nvmlDeviceGetNvLinkState", device, link);
      if (state != null) {
        links.add(
            new NvmlReport.Nvlink(
                link,
                state == 1 || state == 2,
                nvml.number("nvmlDeviceGetNvLinkVersion", device, link),
                nvml.number("nvmlDeviceGetNvLinkRemoteDeviceType", device, link),
                nvml.busId("nvmlDeviceGetNvLinkRemotePciInfo_v2", device, link)));
      }
    }
    return links;
  }
}
