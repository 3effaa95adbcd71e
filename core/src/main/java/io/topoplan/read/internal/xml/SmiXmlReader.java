package io.topoplan.read.internal.xml;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import com.google.common.base.Enums;
import com.google.common.base.Strings;
import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.GpuFabric;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Generations;
import io.topoplan.model.internal.GpuModels;
import io.topoplan.model.internal.GpuUse;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.FabricStates;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.PciIds;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads {@code nvidia-smi -q -x}. It finds elements at any depth, since drivers differ. */
final class SmiXmlReader {
  private static final Set<String> PLACEHOLDERS = Set.of("", "N/A", "Unknown Error", "GPU is lost");

  private SmiXmlReader() {}

  static Facts read(Element root) throws InputException {
    Facts facts = root.line.startFacts(Format.DRIVER_QUERY);
    List<Element> gpus = root.children("gpu");
    // With -i the list has one GPU, whose place in it is not its index.
    int attached =
        requireNonNullElse(Ints.tryParse(Strings.nullToEmpty(root.find("attached_gpus"))), 0);
    boolean all = attached == gpus.size();
    facts.showsDriverView = attached <= gpus.size();
    facts.gpuCount = facts.showsDriverView ? null : attached;
    for (Element element : gpus) {
      DeviceFacts gpu = facts.addGpu(Vendor.NVIDIA, element.line.number());
      gpu.index = all ? facts.gpus.size() - 1 : null;
      gpu.pci = element.line.pciAddress(element.get("id"));
      gpu.set(GpuField.MODEL, known(element, "product_name"));
      // The id is the device's and then the vendor's, in eight digits.
      gpu.set(
          GpuField.GENERATION,
          Generations.ofPciDevice(
              Vendor.NVIDIA, PciIds.hex(known(element, "pci_device_id")) >> 16));
      gpu.set(GpuField.UUID, known(element, "uuid"));
      String minor = known(element, "minor_number");
      gpu.set(GpuField.MINOR, minor == null ? null : new DeviceMinor(element.line.gpuIndex(minor)));
      String mig = known(element, "current_mig");
      gpu.set(GpuField.MIG_ENABLED, mig == null ? null : mig.equals("Enabled"));
      gpu.migDevices =
          SmiMigDevices.read(element, gpu.get(GpuField.GENERATION) == GpuGeneration.AMPERE);
      element
          .children("fb_memory_usage")
          .forEach(usage -> gpu.set(GpuField.MEMORY, GpuModels.ofMebibytes(usage.find("total"))));
      gpu.set(GpuField.IN_USE, isInUse(element));
      element.children("fabric").forEach(fabric -> gpu.set(GpuField.FABRIC, fabric(fabric)));
      gpu.set(GpuField.VBIOS, known(element, "vbios_version"));
      String persistence = known(element, "persistence_mode");
      gpu.set(
          GpuField.PERSISTENCE_MODE, persistence == null ? null : persistence.equals("Enabled"));
      gpu.pcieLink =
          PciIds.link(
              PciIds.number(element.find("max_link_gen")),
              PciIds.number(element.find("max_link_width")),
              PciIds.number(element.find("current_link_width")));
    }
    return facts;
  }

  /** A container may be shown none of the processes, and then only the memory tells. */
  private static @Nullable Boolean isInUse(Element gpu) {
    List<Element> processes =
        gpu.children("processes").stream()
            .flatMap(all -> all.children("process_info").stream())
            .toList();
    if (processes.isEmpty()) {
      String used =
          gpu.children("fb_memory_usage").stream()
              .findFirst()
              .map(usage -> usage.find("used"))
              .orElse(null);
      return GpuUse.byLoad(GpuModels.ofMebibytes(used), null, null);
    }
    return processes.stream()
        .anyMatch(
            process -> {
              String type = Strings.nullToEmpty(process.find("type"));
              return !type.equals("G")
                  && GpuUse.isJob(
                      Strings.nullToEmpty(process.find("process_name")),
                      type.contains("G"),
                      requireNonNullElse(GpuModels.ofMebibytes(process.find("used_memory")), 0L));
            });
  }

  private static @Nullable GpuFabric fabric(Element fabric) {
    GpuFabric.State state =
        Enums.getIfPresent(
                GpuFabric.State.class,
                Ascii.toUpperCase(Strings.nullToEmpty(fabric.find("state")).replace(' ', '_')))
            .orNull();
    List<String> faults = new ArrayList<>();
    FabricStates.HEALTH_FLAGS.forEach(
        (name, words) -> {
          if (Strings.nullToEmpty(fabric.find(name)).matches("(?i)True|Degraded")) {
            faults.add(words);
          }
        });
    if (!requireNonNullElse(known(fabric, "incorrect_configuration"), "None")
        .matches("(?i)None|False|Not Supported")) {
      faults.add(FabricStates.MISCONFIGURED);
    }
    if (faults.isEmpty()
        && Strings.nullToEmpty(fabric.find("summary")).matches("(?i)Unhealthy|Limited Capacity")) {
      faults.add("its health is '" + fabric.find("summary") + "'");
    }
    String status = known(fabric, "status");
    return state == null
        ? null
        : FabricStates.of(
            state,
            "Success".equalsIgnoreCase(status) ? null : status,
            Strings.nullToEmpty(fabric.find("clusterUuid")),
            Strings.nullToEmpty(fabric.find("cliqueId")),
            faults);
  }

  private static @Nullable String known(Element gpu, String name) {
    String text = gpu.find(name);
    return text == null || PLACEHOLDERS.contains(text) ? null : text;
  }
}
