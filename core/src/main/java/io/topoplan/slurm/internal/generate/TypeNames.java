package io.topoplan.slurm.internal.generate;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Ascii;
import io.topoplan.internal.SafeText;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SlurmOptions.AutoDetect;
import io.topoplan.slurm.internal.GpuTypes;
import io.topoplan.slurm.internal.node.GresDevice;
import io.topoplan.slurm.internal.node.NodeSettings;
import io.topoplan.slurm.internal.site.NodeLines;
import io.topoplan.slurm.internal.site.Site;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Chooses each GPU's {@code Type=}: the one given, or the one that users' scripts already name, or
 * else the shortest name that no other model in the fleet has.
 */
final class TypeNames {
  private final SlurmOptions options;
  private final Site site;
  private final Map<String, Optional<String>> byModel = new HashMap<>();

  TypeNames(List<ReadHost> hosts, SlurmOptions options, Site site) {
    this.options = options;
    this.site = site;
    for (ReadHost host : hosts) {
      for (String model : models(host.kind().byPackage())) {
        byModel.put(
            model,
            byModel
                .getOrDefault(model, Optional.empty())
                .or(() -> existing(host.name(), host.kind().byPackage(), Optional.of(model))));
      }
    }
    List<Optional<String>> brief = byModel.keySet().stream().map(GpuTypes::brief).toList();
    byModel.replaceAll(
        (model, existing) ->
            existing.or(
                () ->
                    Collections.frequency(brief, GpuTypes.brief(model)) == 1
                        ? GpuTypes.brief(model)
                        : GpuTypes.full(model)));
    for (String part : options.modelTypes().keySet()) {
      checkUsage(
          byModel.keySet().stream().anyMatch(model -> GpuTypes.isPartOf(part, model)),
          "no GPU's model has %s in its name",
          SafeText.quote(part));
    }
  }

  private static List<String> models(NodeSettings node) {
    return node.devices().stream().flatMap(device -> device.model().stream()).distinct().toList();
  }

  /** Returns the type of each device, or none: Slurm wants a type on every line or on none. */
  List<String> of(String host, NodeSettings node) {
    Map<Optional<String>, Optional<String>> ofModels = new HashMap<>();
    node.devices().stream()
        .filter(device -> device.profile().isEmpty())
        .forEach(
            device ->
                ofModels.computeIfAbsent(device.model(), model -> ofWholeGpu(host, node, model)));
    if (ofModels.containsValue(Optional.<String>empty())) {
      return List.of();
    }
    int longest =
        ofModels.values().stream().mapToInt(type -> type.orElseThrow().length()).max().orElse(0);
    return node.devices().stream()
        .map(
            device ->
                device.profile().isPresent()
                    ? ofInstance(device, longest)
                    : requireNonNull(ofModels.get(device.model())).orElseThrow())
        .toList();
  }

  /**
   * Returns a MIG instance's type. Slurm gives each device the longest type that is part of its
   * name, and an instance's name has its GPU's in it, so its type must be the longer one.
   */
  private static String ofInstance(GresDevice device, int longestOfWholeGpus) {
    String profile = device.profile().orElseThrow();
    return profile.length() > longestOfWholeGpus
        ? profile
        : device
            .model()
            .flatMap(GpuTypes::full)
            .map(model -> model + "_" + profile)
            .orElse(profile);
  }

  private Optional<String> ofWholeGpu(String host, NodeSettings node, Optional<String> model) {
    Optional<String> given =
        options.modelTypes().entrySet().stream()
            .filter(
                type -> model.filter(name -> GpuTypes.isPartOf(type.getKey(), name)).isPresent())
            .max(comparingInt(type -> type.getKey().length()))
            .map(Map.Entry::getValue)
            .or(options::gpuType);
    checkUsage(
        given.isEmpty() || isDetectable(given.get(), node, model),
        "with AutoDetect, the type must be part of the GPU's name, %s",
        model.map(GpuTypes::detected).orElse(""));
    return given
        .or(() -> existing(host, node, model))
        .or(() -> model.flatMap(name -> byModel.getOrDefault(name, Optional.empty())));
  }

  /** Returns the type that the host's line has for this model, unless that names another model. */
  private Optional<String> existing(String host, NodeSettings node, Optional<String> model) {
    List<String> types =
        site.filesOf(host).nodeLine(host).stream()
            .flatMap(line -> NodeLines.gpuCounts(line).keySet().stream())
            .filter(
                type ->
                    !type.isEmpty()
                        && !GpuTypes.isMigProfile(type)
                        && isDetectable(type, node, model))
            .toList();
    boolean alone = types.size() == 1 && models(node).size() <= 1;
    return types.stream()
        .filter(
            type ->
                model
                    .map(name -> GpuTypes.isPartOf(type, name) || (alone && type.matches("\\D+")))
                    .orElse(alone))
        .max(comparingInt(String::length));
  }

  /** Slurm discards a detected GPU whose name lacks the configured type, and drains the node. */
  private static boolean isDetectable(String type, NodeSettings node, Optional<String> model) {
    return node.autoDetect() == AutoDetect.OFF
        || model
            .map(name -> GpuTypes.detected(name).contains(Ascii.toLowerCase(type)))
            .orElse(true);
  }
}
