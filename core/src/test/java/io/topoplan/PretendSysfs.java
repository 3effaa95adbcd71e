package io.topoplan;

import io.topoplan.model.Topology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes the sysfs of a made-up node: two sockets, 16 CPUs, and whatever devices a test adds. */
public final class PretendSysfs {
  public final Path root;

  public PretendSysfs(Path root) throws IOException {
    this.root = root;
    file("proc/sys/kernel/hostname", "gpu01");
    file("sys/devices/system/cpu/online", "0-15");
    for (int cpu = 0; cpu < 16; cpu++) {
      file(
          "sys/devices/system/cpu/cpu" + cpu + "/topology/core_cpus_list",
          cpu % 8 + "," + (cpu % 8 + 8));
      file("sys/devices/system/cpu/cpu" + cpu + "/topology/package_cpus_list", cpus(cpu % 8 / 4));
    }
    for (int node = 0; node < 2; node++) {
      file("sys/devices/system/node/node" + node + "/cpulist", cpus(node));
      file("sys/devices/system/node/node" + node + "/distance", node == 0 ? "10 21" : "21 10");
      file(
          "sys/devices/system/node/node" + node + "/meminfo",
          "Node " + node + " MemTotal: 1048576 kB");
    }
  }

  private static String cpus(int node) {
    return node < 0 ? "0-15" : node == 0 ? "0-3,8-11" : "4-7,12-15";
  }

  /** Adds two GPUs under one switch on each node, at buses 23, 24, 83 and 84. */
  public PretendSysfs withFourGpus() throws IOException {
    gpu("20/20:00.0/21:00.0/22:01.0/23:00.0", 0);
    gpu("20/20:00.0/21:00.0/22:02.0/24:00.0", 0);
    gpu("80/80:00.0/81:00.0/82:01.0/83:00.0", 1);
    gpu("80/80:00.0/81:00.0/82:02.0/84:00.0", 1);
    return this;
  }

  /**
   * Takes the root bus and each address below it, less their domain. Returns the device's folder.
   */
  public String gpu(String route, int node) throws IOException {
    return device(route, node, "0x030200", "0x10de");
  }

  public String amdGpu(String route, int node) throws IOException {
    return device(route, node, "0x038000", "0x1002");
  }

  public String nic(String route, int node) throws IOException {
    return device(route, node, "0x020700", "0x15b3");
  }

  private String device(String route, int node, String deviceClass, String vendor)
      throws IOException {
    String below = "devices/pci0000:" + route.replace("/", "/0000:");
    String folder = "sys/" + below;
    file(folder + "/class", deviceClass);
    file(folder + "/vendor", vendor);
    file(folder + "/numa_node", String.valueOf(node));
    file(folder + "/local_cpulist", cpus(node));
    link("sys/bus/pci/devices/" + Path.of(folder).getFileName(), "../../../" + below);
    return folder;
  }

  public void file(String path, String content) throws IOException {
    Files.createDirectories(root.resolve(path).getParent());
    Files.writeString(root.resolve(path), content + "\n");
  }

  public void link(String path, String target) throws IOException {
    Files.createDirectories(root.resolve(path).getParent());
    Files.deleteIfExists(root.resolve(path));
    Files.createSymbolicLink(root.resolve(path), Path.of(target));
  }

  public Topology read() {
    return Fixtures.read(root);
  }
}
