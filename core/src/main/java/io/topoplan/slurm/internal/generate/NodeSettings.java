package io.topoplan.slurm.internal.generate;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.internal.Plurals;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SocketLayout;
import io.topoplan.slurm.internal.GresOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * What Slurm is told about a node, apart from its name and memory. Nodes with equal settings share
 * lines.
 *
 * @param gresLines the lines of gres.conf, without {@code NodeName=}
 * @param gres the value of {@code Gres=}; null where only slurmd can count, as with MIG
 * @param missing what must be read before the GPUs can be configured
 * @param cpusPerGpu the threads that each GPU can have, all at once; 0 if that is unknown
 */
public record NodeSettings(
    @Nullable SocketLayout layout,
    int gpus,
    List<GresLineWriter.Line> gresLines,
    @Nullable String gres,
    List<String> missing,
    int cpusPerGpu,
    boolean hasEfficiencyCores,
    List<String> warnings) {

  /** Works out a node's settings, or throws {@code UsageException} if that would be unsafe. */
  public static NodeSettings of(
      Topology whole, SlurmOptions options, List<String> earlierWarnings) {
    checkWhole(whole);
    List<String> warnings = new ArrayList<>(earlierWarnings);
    Topology node = withOneVendor(whole, warnings);
    SocketMap sockets = new SocketMap(node, options);
    SocketLayout layout = sockets.layout;
    checkUsage(
        layout == null || options.reservedCores() < layout.coresPerSocket(),
        "reserving %s cores of each socket leaves none for jobs",
        options.reservedCores());
    node.diagnostics().stream()
        .filter(diagnostic -> diagnostic.kind().isFault())
        .forEach(diagnostic -> warnings.add(diagnostic.text()));
    GresLineWriter gres =
        new GresLineWriter(
            node, node.gpus().size() < whole.gpus().size(), options, sockets, warnings);
    int share =
        layout == null || node.gpus().isEmpty()
            ? 0
            : cpusPerGpu(layout, sockets.ofGpus, node.gpus().size(), options, warnings);
    return new NodeSettings(
        layout,
        node.gpus().size(),
        gres.lines(),
        gres.count(),
        gres.missing(),
        share,
        !node.cpus().efficiency().isEmpty(),
        warnings);
  }

  private static Topology withOneVendor(Topology node, List<String> warnings) {
    List<Gpu> kept = GresOrder.forJobs(node);
    List<GpuId> others =
        node.gpus().stream().filter(gpu -> !kept.contains(gpu)).map(Gpu::id).toList();
    if (others.isEmpty()) {
      return node;
    }
    warnings.add(
        """
        %s %s left out, being by another vendor than %s: a job that asks for a GPU must not get \
        one that it cannot use.\
        """
            .formatted(
                DeviceNumbers.gpus(others), Plurals.isAre(others.size()), kept.get(0).vendor()));
    BiPredicate<Object, Object> staying = (a, b) -> !others.contains(a) && !others.contains(b);
    return node.toBuilder()
        .gpus(kept)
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
    }
  }

  /**
   * Returns the threads that each GPU can have, all at once. The socket with the most GPUs sets the
   * share, so that each of them finds cores on it.
   */
  private static int cpusPerGpu(
      SocketLayout layout,
      List<Integer> socketOfGpus,
      int gpus,
      SlurmOptions options,
      List<String> warnings) {
    int usable = layout.coresPerSocket() - options.reservedCores();
    int total = usable * layout.sockets();
    int fullest =
        socketOfGpus.stream()
            .mapToInt(socket -> Collections.frequency(socketOfGpus, socket))
            .max()
            .orElse(0);
    int cores = fullest == 0 ? total / gpus : usable / fullest;
    if (cores == 0) {
      String effect =
          total < gpus ? "not every GPU can run a job at once." : "some jobs get far cores.";
      warnings.add("There are more GPUs than cores beside them, so " + effect);
      cores = 1;
    }
    int stranded = total - usable * Set.copyOf(socketOfGpus).size();
    if (fullest > 0 && stranded > 0) {
      warnings.add(
          """
          %s of the %s cores are on %s with no GPU. GPU jobs get them only by asking for more \
          CPUs than the default, and not at all with binding enforced.\
          """
              .formatted(stranded, total, options.numaAsSocket() ? "NUMA nodes" : "sockets"));
    }
    return cores * layout.threadsPerCore();
  }
}
