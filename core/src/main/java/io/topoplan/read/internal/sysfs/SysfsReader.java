package io.topoplan.read.internal.sysfs;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Strings;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.internal.Text;
import io.topoplan.model.NumaId;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.PciIds;
import io.topoplan.read.internal.text.GpuInformationReader;
import io.topoplan.read.internal.text.PastedText;
import io.topoplan.read.internal.tree.FileTree;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Reads a tree that has {@code sys/} and perhaps {@code proc/}. */
public final class SysfsReader {
  public static final String HOST_NAME = "proc/sys/kernel/hostname";
  public static final String DRIVER_GPUS = "proc/driver/nvidia/gpus";

  private static final Pattern MEMORY_NODE = Pattern.compile("Node:\\s+(\\d{1,3})\\b");

  static final String CPU_INFO = "proc/cpuinfo";
  static final Pattern CPU_FIELD =
      Pattern.compile("(vendor_id|cpu family|model|CPU implementer|cpu)\\s*: (.*)");

  private SysfsReader() {}

  /**
   * Returns the parts of a file that are read, since a capture should not hold the rest: serial
   * numbers, or the names of file servers and users.
   */
  public static byte[] partsRead(String path, byte[] content) {
    if (path.endsWith("/vpd")) {
      return (new String(content, UTF_8).contains(SysfsPorts.MANAGES_SWITCHES)
              ? SysfsPorts.MANAGES_SWITCHES
              : "")
          .getBytes(UTF_8);
    }
    Pattern form = path.equals(CPU_INFO) ? CPU_FIELD : path.contains("/kfd/") ? Kfd.PROPERTY : null;
    Predicate<String> isRead =
        path.matches("proc/(.*/)?mounts")
            ? Cgroups::isCgroupMount
            : form == null ? null : form.asMatchPredicate();
    return isRead == null
        ? content
        : new String(content, UTF_8)
            .lines()
            .filter(isRead)
            .collect(Collectors.joining("\n", "", "\n"))
            .getBytes(UTF_8);
  }

  public static boolean recognises(FileTree tree) {
    return tree.exists("sys/devices/system") || tree.exists("sys/bus/pci");
  }

  public static List<Facts> read(String source, FileTree tree) throws InputException {
    Sysfs sysfs = new Sysfs(source, tree);
    Facts facts = new Facts(Format.SYSFS, source, 0);
    facts.label = "sysfs";
    facts.hostName = Strings.emptyToNull(tree.text(HOST_NAME));
    SysfsCpus.read(sysfs, facts);
    facts.cpus.allowed = Cgroups.allowedCpus(sysfs);
    facts.cpus.allowedMemoryNodes = Cgroups.allowedMemoryNodes(sysfs, facts);
    new SysfsDevices(sysfs, facts).read();
    Kfd.read(sysfs, facts);
    Facts driver = readDriver(sysfs);
    return driver.gpus.isEmpty() ? List.of(facts) : List.of(facts, driver);
  }

  /**
   * Reads the NVIDIA driver's list of GPUs. The driver's folder has the device minors, and in a
   * container only the container's GPUs.
   */
  private static Facts readDriver(Sysfs sysfs) throws InputException {
    Facts driver = new Facts(Format.DRIVER_QUERY, sysfs.source() + "/" + DRIVER_GPUS, 0);
    driver.label = "/" + DRIVER_GPUS;
    driver.showsDriverView = true;
    for (String name : sysfs.tree().list(DRIVER_GPUS)) {
      String folder = DRIVER_GPUS + "/" + name;
      PciAddress address = PciIds.addressOrNull(name);
      if (address == null || !sysfs.tree().exists(folder)) {
        continue;
      }
      DeviceFacts gpu = driver.addGpu(Vendor.NVIDIA, 0);
      gpu.pci = address;
      String node = sysfs.find(folder + "/numa_status", MEMORY_NODE);
      gpu.set(GpuField.MEMORY_NODE, node == null ? null : new NumaId(Integer.parseInt(node)));
      String file = folder + "/information";
      Source text = Source.of(sysfs.source() + "/" + file, sysfs.tree().textOrEmpty(file));
      for (Facts information : GpuInformationReader.read(PastedText.of(Text.of(text)))) {
        DeviceFacts read = information.gpus.get(0);
        gpu.set(GpuField.MODEL, read.get(GpuField.MODEL));
        gpu.set(GpuField.UUID, read.get(GpuField.UUID));
        gpu.set(GpuField.MINOR, read.get(GpuField.MINOR));
        gpu.lost = read.lost;
      }
    }
    return driver;
  }
}
