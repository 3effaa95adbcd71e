package io.topoplan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.ImmutableMap;
import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.json.internal.CaptureFormat;
import io.topoplan.json.internal.NvmlReport;
import io.topoplan.json.internal.NvmlReport.Figure;
import io.topoplan.model.CpuSet;
import io.topoplan.read.internal.sysfs.SysfsReader;
import io.topoplan.read.internal.tree.FileTree;
import io.topoplan.read.internal.tree.MemoryTree;
import io.topoplan.read.internal.tree.RecordingTree;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/**
 * The capture of a made-up server that is as large as a DGX A100: 8 GPUs on NVSwitches, 8 NICs, 128
 * cores in 8 NUMA nodes, and 200 other PCI functions.
 */
final class PretendServer {
  private static final int GPUS = 8;
  private static final int CORES = 128;
  private static final int NUMA_NODES = 8;
  private static final int OTHER_FUNCTIONS = 200;
  private static final String MODEL = "NVIDIA A100-SXM4-80GB";

  private final MemoryTree files = new MemoryTree();

  private PretendServer() {}

  /** Returns the capture, which takes the text of its memory files from a real one. */
  static MemoryTree capture(FileTree real) throws InputException {
    PretendServer server = new PretendServer();
    server.file(SysfsReader.HOST_NAME, "server");
    server.file(
        "proc/meminfo", real.textOrEmpty("proc/meminfo").replaceFirst("\\d+", "1055690656"));
    server.addCpus(real.textOrEmpty("sys/devices/system/node/node0/meminfo"));
    List<NvmlReport.Device> gpus = IntStream.range(0, GPUS).mapToObj(server::addGpuAndNic).toList();
    for (int i = 0; i < OTHER_FUNCTIONS; i++) {
      server.addDevice("00/00:%02x.%d".formatted(i / 8, i % 8), 0, "0x060000", "0x1022");
    }
    MemoryTree capture = new MemoryTree();
    SysfsReader.read("server", new RecordingTree(server.files, capture, (path, bytes) -> bytes));
    List<NvmlReport.Pair> pairs = new ArrayList<>();
    for (int a = 0; a < GPUS; a++) {
      for (int b = a + 1; b < GPUS; b++) {
        pairs.add(new NvmlReport.Pair(a, b, a / 2 == b / 2 ? 20L : 50L, 0L));
      }
    }
    capture.addFile(
        CaptureFormat.SOURCES + "/" + CaptureFormat.NVML,
        new NvmlReport("580.178.04", gpus, pairs).write().getBytes(UTF_8));
    capture.addFile(CaptureFormat.MANIFEST, CaptureFormat.writeManifest(List.of()).getBytes(UTF_8));
    return capture;
  }

  /** Returns the CPUs of the group of so many cores that has this core. */
  private static String cpus(int core, int size) {
    int first = core / size * size;
    return CpuSet.of(
            IntStream.range(first, first + size)
                .flatMap(each -> IntStream.of(each, each + CORES))
                .toArray())
        .toString();
  }

  private static String cpusOfNode(int node) {
    return cpus(node * CORES / NUMA_NODES, CORES / NUMA_NODES);
  }

  private void addCpus(String memoryOfNode) {
    file("sys/devices/system/cpu/online", cpus(0, CORES));
    for (int core = 0; core < CORES; core++) {
      String folder = "sys/devices/system/cpu/cpu" + core;
      file(folder + "/topology/core_cpus_list", cpus(core, 1));
      file(folder + "/topology/package_cpus_list", cpus(core, CORES / 2));
      file(folder + "/cache/index3/level", "3");
      file(folder + "/cache/index3/shared_cpu_list", cpus(core, 4));
    }
    for (int node = 0; node < NUMA_NODES; node++) {
      String folder = "sys/devices/system/node/node" + node;
      StringJoiner distances = new StringJoiner(" ");
      for (int to = 0; to < NUMA_NODES; to++) {
        distances.add(to == node ? "10" : to / 4 == node / 4 ? "12" : "32");
      }
      file(folder + "/cpulist", cpusOfNode(node));
      file(folder + "/distance", distances.toString());
      file(folder + "/meminfo", memoryOfNode);
    }
  }

  private NvmlReport.Device addGpuAndNic(int index) {
    int node = index | 1;
    int root = 0x10 + 0x30 * (index / 2);
    int bus = root + 3 + 8 * (index % 2);
    String below =
        "%1$02x/%1$02x:01.1/%2$02x:00.0/%3$02x:%4$02x.0/%5$02x:00.0/%6$02x"
            .formatted(root, root + 1, root + 2, index % 2, bus, bus + 1);
    String gpu =
        addDevice(below + ":00.0/%02x:00.0".formatted(bus + 2), node, "0x030200", "0x10de");
    String nic =
        addDevice(below + ":10.0/%02x:00.0".formatted(bus + 3), node, "0x020700", "0x15b3");
    String port = nic + "/infiniband/mlx5_" + index + "/ports/1";
    file(port + "/link_layer", "InfiniBand");
    file(port + "/state", "4: ACTIVE");
    file(port + "/rate", "200 Gb/sec (4X HDR)");
    file(gpu + "/device", "0x20b2");
    String address = FileTree.name(gpu);
    String uuid = "GPU-00000000-0000-4000-8000-00000000000" + index;
    file(
        SysfsReader.DRIVER_GPUS + "/" + address + "/information",
        Fixtures.text(Fixtures.TESTDATA.resolve("h100-vm/proc-information.txt"))
            .replaceFirst("NVIDIA.*", MODEL)
            .replaceFirst("GPU-.*", uuid)
            .replaceFirst("0000:00:06.0", address)
            .replaceFirst("(Minor:\\s+)0", "$1" + index));
    List<NvmlReport.Nvlink> links =
        IntStream.range(0, 12)
            .mapToObj(
                link ->
                    new NvmlReport.Nvlink(link, true, 5L, 2L, "00000000:F" + link / 2 + ":00.0"))
            .toList();
    Map<Figure, Long> figures =
        ImmutableMap.of(
            Figure.MINOR,
            (long) index,
            Figure.COMPUTE_CAPABILITY,
            80L,
            Figure.MIG_MODE,
            0L,
            Figure.PERSISTENCE_MODE,
            1L);
    NvmlReport.Details details =
        new NvmlReport.Details(
            MODEL,
            "92.00.36.00.01",
            CpuSet.parse(cpusOfNode(node)),
            CpuSet.of(node),
            figures,
            links,
            null,
            null);
    return new NvmlReport.Device(index, address, uuid, null, details);
  }

  /** Takes the root bus and each address below it, less their domain. Returns the folder. */
  private String addDevice(String route, int node, String deviceClass, String vendor) {
    String folder = "sys/devices/pci0000:" + route.replace("/", "/0000:");
    file(folder + "/vendor", vendor);
    file(folder + "/numa_node", String.valueOf(node));
    file(folder + "/local_cpulist", cpusOfNode(node));
    for (String at = folder; FileTree.name(at).startsWith("0000:"); at = FileTree.parent(at)) {
      file(at + "/class", at.equals(folder) ? deviceClass : "0x060400");
      file(at + "/max_link_speed", "16.0 GT/s PCIe");
      file(at + "/max_link_width", "16");
      file(at + "/current_link_width", "16");
      files.addLink("sys/bus/pci/devices/" + FileTree.name(at), at.replaceFirst("sys", "../../.."));
    }
    return folder;
  }

  private void file(String path, String text) {
    files.addFile(path, (text + "\n").getBytes(UTF_8));
  }
}
