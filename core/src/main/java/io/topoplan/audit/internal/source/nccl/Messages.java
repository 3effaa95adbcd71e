package io.topoplan.audit.internal.source.nccl;

import io.topoplan.audit.internal.facts.Symptom;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Tells the {@link Symptom} of a message. The wordings are those of NCCL 2.4 to 2.30, RCCL and
 * aws-ofi-nccl. Where several fit, the first counts.
 */
final class Messages {
  private static final List<Map.Entry<Symptom, Pattern>> WARNINGS =
      compile(
          Map.entry(Symptom.STUB_DRIVER, "driver is a stub library"),
          Map.entry(
              Symptom.DRIVER_TOO_OLD,
              "driver version is insufficient|CUDA Driver version found is|forward compatibility"
                  + " was attempted|unsupported display driver|not"
                  + " supported in the installed CUDA driver"),
          Map.entry(Symptom.DRIVER_HALF_UPGRADED, "Driver/library version mismatch"),
          Map.entry(Symptom.WRONG_RESULTS, "Out of bounds values ?: \\d+ FAILED"),
          Map.entry(Symptom.PLUGIN_WITHOUT_GPUDIRECT, "GDR disabled on GDR-supported"),
          Map.entry(
              Symptom.RANKS_DISAGREE,
              "message truncated|wrong type \\d+ != |collective mismatch|Mismatched NCCL"
                  + " version|Mismatch in rank count"),
          Map.entry(
              Symptom.NO_KERNEL_FOR_GPU,
              "no kernel image is available|invalid device function|named symbol not found"
                  + "|hipErrorNoBinaryForGpu|compiled with an unsupported toolchain"),
          Map.entry(Symptom.NVLINK_WITHOUT_P2P, "P2P is disabled between NVLINK connected"),
          Map.entry(
              Symptom.HIDDEN_PEER,
              "(?:p2p|peer).*invalid device ordinal|invalid device ordinal.*(?:p2p|peer)"),
          Map.entry(
              Symptom.NO_PEER_ACCESS,
              "peer access is not supported|peer mapping resources exhausted|failed to peer with"
                  + " device|hipIpcGetMemHandle failed"),
          Map.entry(Symptom.IMEX_NOT_READY, "MNNVL .*not (?:working|supported) on this system"),
          Map.entry(
              Symptom.NVSWITCH_NOT_READY,
              "Failed to bind NVLink SHARP|system not yet initialized|nvls\\.cc.*Cuda"
                  + " failure(?!.*out of memory)"),
          Map.entry(Symptom.IOMMU_TRANSLATES, "Missing .{0,2}iommu=pt"),
          Map.entry(Symptom.NUMA_BALANCING, "NUMA auto balancing enabled"),
          Map.entry(Symptom.NO_FINE_GRAIN_MEMORY, "Missing .{0,2}HSA_FORCE_FINE_GRAIN_PCIE"),
          Map.entry(Symptom.SHARED_MEMORY_GONE, "attaching to shared memory segment(?!.*No space)"),
          Map.entry(
              Symptom.SHARED_MEMORY_FULL,
              "Error while .{0,20}shared memory segment|failed to extend /dev/shm|posix_fallocate"
                  + " failed|/dev/shm.*No space left"),
          Map.entry(
              Symptom.GPU_MEMORY_NOT_REGISTERED,
              "(?:ibv_reg_\\w*mr\\w* failed|register memory).*(?:Bad address|Invalid argument|not"
                  + " supported)"),
          Map.entry(
              Symptom.LOCKED_MEMORY_FULL,
              "ibv_(?:reg_mr\\w*|create_cq|create_qp) failed(?: *$|.*Cannot allocate memory)"
                  + "|NET/OFI .*Cannot allocate memory|RLIMIT_MEMLOCK"),
          Map.entry(
              Symptom.GPU_MEMORY_FULL,
              "(?:Cuda|HIP) failure.*out of memory|Failed to CUDA c?alloc"),
          Map.entry(
              Symptom.GPU_FAILED,
              "uncorrectable (?:ECC|NVLink) error|GPU is lost|fallen off the"
                  + " bus|nvmlDeviceGetHandleBy.*Unknown Error"),
          Map.entry(Symptom.RDMA_UNREACHABLE, "ibv_modify_qp failed|ibv_query_gid failed"),
          Map.entry(
              Symptom.HARMLESS,
              "GID table change|async event ?: (?:client reregistration|port active|communication"
                  + " established)"),
          Map.entry(
              Symptom.RDMA_TRANSFER_FAILED,
              "Got completion (?:from peer|with error)|async (?:fatal event|event ?: (?:port"
                  + " error|local|.*fatal))|NET/OFI .*completed with error"),
          Map.entry(Symptom.UNEQUAL_NIC_COUNTS, "mixed local Net device counts"),
          Map.entry(Symptom.NO_VERBS_LIBRARY, "Failed to open libibverbs"),
          Map.entry(Symptom.NO_RDMA_DEVICE, "Unable to open device|ibv_open_device failed"),
          Map.entry(
              Symptom.NETWORK_NOT_FOUND,
              "Error: network .{1,40} not found|Failed to initialize any NET plugin"),
          Map.entry(
              Symptom.PLUGIN_BROKEN,
              "NET/OFI .*(?:initialization failed|Initializing plugin failed|Failed to initialize"
                  + " \\w+ protocol|Unable to find a protocol|Couldn't find any .*provider|Only EFA"
                  + " provider)"),
          Map.entry(
              Symptom.NO_INTERFACE,
              "no (?:socket )?interface found|No IP interface found|No usable listening interface"),
          Map.entry(
              Symptom.PEER_EXITED,
              "Connection (?:closed by (?:remote )?peer|reset by peer)|remote process exited|Broken"
                  + " pipe|Connection closed by localRank"),
          Map.entry(
              Symptom.JOB_FAILED,
              "Failed to execute operation|Socket recv failed while polling|Error encountered"
                  + " progressing|Call to open failed|Creating new endpoint|Test (?:NCCL|CUDA|HIP)"
                  + " failure"),
          Map.entry(
              Symptom.PEER_UNREACHABLE,
              "connect(?: to|\\b).*(?:failed|returned).*(?:No route|unreachable|timed"
                  + " out|refused|connection abort)"),
          Map.entry(
              Symptom.HARMLESS,
              "Could not find real path of|Skipping nvlink detection|MSCCL\\+\\+: (?:Cannot"
                  + " enable|Feature not enabled)|libgdrapi|Failed to initialize GDRCopy|Accept"
                  + " failed Resource temporarily"));

  private static final List<Map.Entry<Symptom, Pattern>> INFORMATION =
      compile(
          Map.entry(Symptom.HCA_WITHOUT_GPUDIRECT, "GPU Direct RDMA Disabled for HCA"),
          Map.entry(Symptom.NO_RDMA_DEVICE, "^NET/IB ?: No device found"),
          Map.entry(Symptom.NO_VERBS_LIBRARY, "^Failed to open libibverbs"),
          Map.entry(Symptom.TCP_PROVIDER, "^NET/OFI Selected provider is (?:tcp|sockets|udp)\\b"),
          Map.entry(Symptom.RDMA_PROVIDER, "^NET/OFI Selected provider is"),
          Map.entry(
              Symptom.PLUGIN_NAMED,
              "^(?:Plugin name set by env|NCCL_NET_PLUGIN set by environment) to (?!none\\b)"),
          Map.entry(
              Symptom.PLUGIN_LOADED,
              "^NET/Plugin ?: Loaded net plugin|^Successfully loaded external (?:network )?plugin"),
          // The file that cannot be opened may be a library that the plugin needs.
          Map.entry(
              Symptom.PLUGIN_BROKEN,
              "^NET/Plugin.*(?:undefined symbol|version .{1,30} not found|wrong ELF"
                  + " class|\\blib(?![nr]ccl-net)[\\w.+-]{1,60}: cannot open)|^External network"
                  + " plugin .* is unsupported"),
          Map.entry(
              Symptom.PLUGIN_ABSENT,
              "^NET/Plugin.*(?:No plugin found|Could not find|plugin load .*returned)"));

  private Messages() {}

  /** Keeps the order. A symptom that comes twice is tried at each of its places. */
  @SafeVarargs
  private static List<Map.Entry<Symptom, Pattern>> compile(Map.Entry<Symptom, String>... forms) {
    List<Map.Entry<Symptom, Pattern>> patterns = new ArrayList<>();
    for (Map.Entry<Symptom, String> form : forms) {
      patterns.add(
          Map.entry(form.getKey(), Pattern.compile(form.getValue(), Pattern.CASE_INSENSITIVE)));
    }
    return patterns;
  }

  /** Takes a warning, with its place in the source code in front if that is known. */
  static Symptom ofWarning(String text) {
    return first(WARNINGS, text).orElse(Symptom.UNKNOWN);
  }

  static Optional<Symptom> ofInformation(String text) {
    // Logs can be huge, and nearly all their lines have other starts.
    boolean mayFit =
        text.startsWith("NET/")
            || text.startsWith("NCCL_NET_PLUGIN")
            || text.startsWith("Failed to ")
            || text.startsWith("Plugin ")
            || text.startsWith("External ")
            || text.startsWith("Successfully ");
    return mayFit ? first(INFORMATION, text) : Optional.empty();
  }

  private static Optional<Symptom> first(List<Map.Entry<Symptom, Pattern>> forms, String text) {
    return forms.stream()
        .filter(form -> form.getValue().matcher(text).find())
        .map(Map.Entry::getKey)
        .findFirst();
  }
}
