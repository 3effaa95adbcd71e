package io.topoplan.read.internal.xml;

import io.topoplan.input.InputException;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.Vendor;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.PciIds;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Reads {@code nvidia-smi -q -x}. Elements are found by name, since drivers nest them differently.
 */
final class SmiXmlReader {
  private SmiXmlReader() {}

  static Facts read(Element root) throws InputException {
    Facts facts = new Facts(Format.DRIVER_QUERY, root.source, root.line);
    facts.showsDriverView = true;
    List<Element> gpus = root.children("gpu");
    // With -i the list has one GPU, whose place in it is not its index.
    boolean all = String.valueOf(gpus.size()).equals(root.find("attached_gpus"));
    for (Element element : gpus) {
      DeviceFacts gpu = facts.addGpu(Vendor.NVIDIA, element.line);
      gpu.index = all ? facts.gpus.size() - 1 : null;
      gpu.pci = element.place().pciAddress(element.get("id"));
      gpu.model = known(element, "product_name");
      gpu.uuid = known(element, "uuid");
      String minor = known(element, "minor_number");
      gpu.minor = minor == null ? null : new DeviceMinor(element.place().gpuIndex(minor));
      String mig = known(element, "current_mig");
      gpu.migEnabled = mig == null ? null : mig.equals("Enabled");
      gpu.vbios = known(element, "vbios_version");
      String persistence = known(element, "persistence_mode");
      gpu.persistenceMode = persistence == null ? null : persistence.equals("Enabled");
      gpu.pcieLink =
          PciIds.link(
              PciIds.number(element.find("max_link_gen")),
              PciIds.number(element.find("max_link_width")),
              PciIds.number(element.find("current_link_width")));
    }
    return facts;
  }

  private static @Nullable String known(Element gpu, String name) {
    String text = gpu.find(name);
    return text == null || Set.of("", "N/A", "Unknown Error", "GPU is lost").contains(text)
        ? null
        : text;
  }
}
