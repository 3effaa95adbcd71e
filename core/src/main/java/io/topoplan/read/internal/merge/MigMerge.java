package io.topoplan.read.internal.merge;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Streams;
import io.topoplan.model.Assumption;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.internal.MigProfiles;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.GpuField;
import io.topoplan.read.internal.facts.MigFacts;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Merges what the sources say of one GPU's MIG instances.
 *
 * <p>Lists of the instances that a process can use are all in the driver's order, and so join by
 * place. A list of GPU instances has another order, and joins by id or by a profile that only one
 * has.
 */
final class MigMerge {
  private final JoinedDevice gpu;
  private final Notes notes;

  /** Whether some GPU instance was taken for a compute instance of its whole size. */
  private boolean assumed;

  private MigMerge(JoinedDevice gpu, Notes notes) {
    this.gpu = gpu;
    this.notes = notes;
  }

  /** Gives each GPU its instances, if all of them are known by profile. */
  static void merge(List<JoinedDevice> gpus, Notes notes) {
    List<JoinedDevice> unknown = new ArrayList<>();
    List<JoinedDevice> assumed = new ArrayList<>();
    for (JoinedDevice gpu : gpus) {
      Boolean enabled = gpu.get(GpuField.MIG_ENABLED);
      if (Boolean.FALSE.equals(enabled)) {
        continue;
      }
      MigMerge merge = new MigMerge(gpu, notes);
      List<MigFacts> instances = merge.instances();
      if (instances != null && instances.stream().allMatch(each -> each.profile() != null)) {
        gpu.migInstances = instances.stream().map(MigFacts::toInstance).toList();
        if (merge.assumed) {
          assumed.add(gpu);
        }
      } else if (enabled != null) {
        unknown.add(gpu);
      }
    }
    notes.assume(
        unknown,
        Assumption.Fact.MIG_INSTANCES,
        "MIG is on for %s, but no source gives the profiles of the instances, if there are any.",
        Notes.MIG_INSTANCES);
    notes.assume(
        assumed,
        Assumption.Fact.MIG_INSTANCES,
        "Each GPU instance of %s is taken to hold one compute instance of its whole size.",
        Notes.MIG_INSTANCES);
  }

  private @Nullable List<MigFacts> instances() {
    DeviceFacts best = Trust.firstWhere(gpu.views, view -> view.migDevices != null);
    DeviceFacts table = Trust.firstWhere(gpu.views, view -> !view.gpuInstances.isEmpty());
    if (best == null) {
      assumed = true;
      return table == null ? null : firstTable(table);
    }
    List<MigFacts> devices = requireNonNull(best.migDevices);
    for (DeviceFacts view : gpu.views) {
      List<MigFacts> others = view.migDevices;
      if (others != null && agree(devices, others)) {
        devices = Streams.zip(devices.stream(), others.stream(), MigFacts::or).toList();
      } else if (others != null) {
        reportDisagreement(best, view);
      }
    }
    return table == null ? devices : withGpuInstances(devices, best, table);
  }

  private List<MigFacts> firstTable(DeviceFacts first) {
    Set<MigFacts> kept = Set.copyOf(first.gpuInstances);
    gpu.views.stream()
        .filter(view -> !view.gpuInstances.isEmpty() && !kept.equals(Set.copyOf(view.gpuInstances)))
        .forEach(view -> reportDisagreement(first, view));
    return first.gpuInstances;
  }

  private static boolean agree(List<MigFacts> one, List<MigFacts> other) {
    return one.size() == other.size()
        && Streams.zip(one.stream(), other.stream(), MigFacts::agreesWith).allMatch(same -> same);
  }

  private List<MigFacts> withGpuInstances(
      List<MigFacts> devices, DeviceFacts best, DeviceFacts table) {
    if (devices.stream().anyMatch(device -> holders(device, table).isEmpty())) {
      reportDisagreement(best, table);
      return devices;
    }
    if (table.gpuInstances.size() > devices.size()) {
      notes.report(
          Diagnostic.Kind.NOTE,
          gpu.id() + " has GPU instances with no compute instance, which no process can use.");
    }
    List<MigFacts> joined = new ArrayList<>();
    for (MigFacts device : devices) {
      List<MigFacts> holders = holders(device, table);
      boolean alone =
          devices.stream().filter(each -> holders(each, table).equals(holders)).count() == 1;
      boolean joins = holders.size() == 1 && (device.profile() != null || alone);
      assumed |= joins && device.profile() == null;
      joined.add(joins ? device.or(holders.get(0)) : device);
    }
    return joined;
  }

  /** Returns the GPU instances that may be the one that holds a device. */
  private static List<MigFacts> holders(MigFacts device, DeviceFacts table) {
    return table.gpuInstances.stream()
        .filter(each -> holder(each).agreesWith(holder(device)))
        .toList();
  }

  /** Returns what an instance tells of its GPU instance. */
  private static MigFacts holder(MigFacts instance) {
    String profile = instance.profile();
    return new MigFacts(
        profile == null ? null : MigProfiles.gpuInstanceSize(profile),
        null,
        instance.gpuInstanceId(),
        null);
  }

  private void reportDisagreement(DeviceFacts kept, DeviceFacts dropped) {
    notes.report(
        Diagnostic.Kind.DISAGREEMENT,
        "The MIG instances of %s differ between %s and %s; the first was used."
            .formatted(gpu.id(), kept.origin.label, dropped.origin.label));
  }
}
