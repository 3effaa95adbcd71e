package io.topoplan.read.internal.sysfs;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.XgmiCell;
import java.math.BigInteger;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * Reads the numbers and UUIDs of AMD GPUs, and the XGMI links between them, from the topology of
 * ROCm's kernel driver, KFD.
 */
final class Kfd {
  /** The lines of a node's or a link's properties that are read. */
  static final Pattern PROPERTY =
      Pattern.compile(
          "(simd_count|domain|location_id|type|node_to|weight|m(?:in|ax)_bandwidth|unique_id)"
              + " (\\d{1,9}|(?<=unique_id )\\d{10,20})");

  private static final String NODES = "sys/class/kfd/kfd/topology/nodes";
  private static final String XGMI = "11";

  private Kfd() {}

  /** Adds the links to the facts, which must already have the GPUs on the bus. */
  static void read(Sysfs sysfs, Facts facts) throws InputException {
    if (facts.gpus.stream().noneMatch(gpu -> gpu.vendor == Vendor.AMD)) {
      return;
    }
    // A partitioned GPU has several nodes. A container cannot read those of GPUs that it lacks.
    Map<String, DeviceFacts> gpus = new LinkedHashMap<>();
    ListMultimap<DeviceFacts, Integer> numbers = ArrayListMultimap.create();
    int next = 0;
    for (int id : sysfs.numbered(NODES, "", CpuSet.LIMIT)) {
      Map<String, String> properties = sysfs.fields(NODES + "/" + id + "/properties", PROPERTY);
      for (DeviceFacts gpu : Iterables.filter(facts.gpus, each -> isAt(each, properties))) {
        gpus.put(String.valueOf(id), gpu);
        numbers.put(gpu, next);
        BigInteger unique = new BigInteger(properties.getOrDefault("unique_id", "0"));
        if (unique.signum() > 0 && gpu.get(GpuField.UUID) == null) {
          gpu.set(GpuField.UUID, String.format("GPU-%016x", unique));
        }
      }
      next += number(properties, "simd_count") > 0 ? 1 : 0;
    }
    facts.gpus.stream()
        .filter(gpu -> gpu.vendor == Vendor.AMD && !gpus.isEmpty())
        .forEach(gpu -> gpu.set(GpuField.ROCM_NUMBERS, numbers.get(gpu)));
    facts.showsFabric = !gpus.isEmpty();
    facts.gpus.forEach(gpu -> gpu.fabricUnseen = !gpus.containsValue(gpu));
    gpus.forEach(
        (node, gpu) -> {
          String links = NODES + "/" + node + "/io_links";
          for (String name : sysfs.tree().list(links)) {
            Map<String, String> link = sysfs.fields(links + "/" + name + "/properties", PROPERTY);
            DeviceFacts peer = gpus.get(link.getOrDefault("node_to", ""));
            if (XGMI.equals(link.get("type")) && peer != null && peer != gpu) {
              new XgmiCell(gpu, peer)
                  .weight(number(link, "weight"))
                  .bandwidth(number(link, "min_bandwidth"), number(link, "max_bandwidth"))
                  .addTo(facts);
            }
          }
        });
  }

  /**
   * A location is the bus, device and function. A partition's number stands in the function's
   * place.
   */
  private static boolean isAt(DeviceFacts gpu, Map<String, String> node) {
    PciAddress pci = requireNonNull(gpu.pci);
    return number(node, "simd_count") > 0
        && number(node, "domain") == pci.domain()
        && number(node, "location_id") >> 3 == (pci.bus() << 5 | pci.device());
  }

  private static int number(Map<String, String> properties, String name) {
    return Integer.parseInt(properties.getOrDefault(name, "0"));
  }
}
