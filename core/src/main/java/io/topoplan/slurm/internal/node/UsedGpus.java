package io.topoplan.slurm.internal.node;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.collect.Lists;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.Spelling;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.internal.GpuTypes;
import io.topoplan.slurm.internal.GresOrder;
import java.util.List;
import java.util.function.BiPredicate;

/**
 * The GPUs of a node that jobs may have.
 *
 * @param node the node with only those
 * @param ofItsVendor all GPUs of their vendor in PCI order, which device files are assumed to
 *     follow
 * @param leftOut those of them that were left out on request
 * @param besideOtherVendor whether the node also has another vendor's GPU
 */
record UsedGpus(
    Topology node, List<Gpu> ofItsVendor, List<Gpu> leftOut, boolean besideOtherVendor) {
  /** Throws {@code UsageException} unless the node was read whole and all its GPUs work. */
  static UsedGpus of(Topology whole, SlurmOptions options, List<String> warnings) {
    checkWhole(whole);
    List<Gpu> unwanted =
        whole.gpus().stream()
            .filter(gpu -> options.leaveOut().stream().anyMatch(name -> isNamed(gpu, name)))
            .toList();
    Topology wanted = without(whole, unwanted);
    List<Gpu> kept = GresOrder.forJobs(wanted);
    List<Gpu> others = wanted.gpus().stream().filter(gpu -> !kept.contains(gpu)).toList();
    if (!others.isEmpty()) {
      warnings.add(
          """
          %s %s left out, being by another vendor than %s: a job that asks for a GPU must not get \
          one that it cannot use.\
          """
              .formatted(
                  DeviceNumbers.gpus(Lists.transform(others, Gpu::id)),
                  Plurals.isAre(others.size()),
                  kept.get(0).vendor()));
    }
    List<Gpu> ofVendor =
        GresOrder.byBus(whole).stream()
            .filter(gpu -> !kept.isEmpty() && gpu.vendor() == kept.get(0).vendor())
            .toList();
    return new UsedGpus(
        without(wanted, others),
        ofVendor,
        ofVendor.stream().filter(unwanted::contains).toList(),
        ofVendor.size() < whole.gpus().size());
  }

  /** Returns whether a name of {@link SlurmOptions#leaveOut} means this GPU. */
  static boolean isNamed(Gpu gpu, String name) {
    return name.matches("(?i)(GPU)?\\d{1,2}")
        ? gpu.id().index() == Integer.parseInt(name.replaceFirst("\\D*", ""))
        : gpu.model().filter(model -> GpuTypes.isPartOf(name, model)).isPresent();
  }

  private static Topology without(Topology node, List<Gpu> gpus) {
    if (gpus.isEmpty()) {
      return node;
    }
    List<GpuId> gone = Lists.transform(gpus, Gpu::id);
    BiPredicate<Object, Object> staying = (a, b) -> !gone.contains(a) && !gone.contains(b);
    return node.toBuilder()
        .gpus(node.gpus().stream().filter(gpu -> !gpus.contains(gpu)).toList())
        .paths(node.paths().stream().filter(path -> staying.test(path.a(), path.b())).toList())
        .links(node.links().stream().filter(link -> staying.test(link.a(), link.b())).toList())
        .build();
  }

  private static void checkWhole(Topology node) {
    for (Diagnostic diagnostic : node.diagnostics()) {
      checkUsage(
          diagnostic.kind() != Diagnostic.Kind.PARTIAL_VIEW,
          "this is only a partial view of the node; read it outside any container or job. %s",
          diagnostic.text());
    }
    for (Gpu gpu : node.gpus()) {
      checkUsage(gpu.usable(), "%s is not usable: the driver has lost or excluded it", gpu.id());
      checkUsage(
          gpu.id().index() < node.gpus().size(),
          "this is only a partial view of the node: there is a %s, but only %s GPUs",
          gpu.id(),
          node.gpus().size());
      checkUsage(gpu.vendor() != Vendor.HUAWEI, "Slurm has no support for Ascend NPUs as GPUs");
      checkUsage(
          gpu.vendor().canLaunch(),
          "topoplan does not know the device files of %s's GPUs, so it cannot write their"
              + " gres.conf",
          Spelling.of(gpu.vendor()));
    }
  }
}
