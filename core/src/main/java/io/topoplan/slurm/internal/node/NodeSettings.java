package io.topoplan.slurm.internal.node;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SlurmOptions.AutoDetect;
import io.topoplan.slurm.SocketLayout;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What Slurm is told about a node's hardware, apart from its memory.
 *
 * @param socketsPerPackage 1, unless NUMA nodes are the sockets
 * @param hasGpus whether it has GPUs for jobs, even if {@code missing} keeps them out of {@code
 *     devices}
 * @param autoDetect the plugin that finds the devices, or {@code OFF} if gres.conf lists them
 * @param leftOutFiles the device files of GPUs that jobs must not get
 * @param hasUnequalLinks whether Slurm will know of links that make some GPUs a better choice
 * @param features the node's features, apart from its GPUs' types
 * @param missing what must be read before the GPUs can be configured
 */
public record NodeSettings(
    @Nullable SocketLayout layout,
    int socketsPerPackage,
    boolean hasGpus,
    List<GresDevice> devices,
    AutoDetect autoDetect,
    List<String> leftOutFiles,
    boolean hasUnequalLinks,
    List<String> features,
    List<String> missing,
    boolean hasEfficiencyCores,
    List<String> warnings) {

  /** Works out a node's settings, or throws {@code UsageException} if that would be unsafe. */
  static NodeSettings of(
      UsedGpus used, SocketMap sockets, SlurmOptions options, List<String> earlierWarnings) {
    List<String> warnings = new ArrayList<>(earlierWarnings);
    SocketLayout layout = sockets.layout;
    checkUsage(
        layout == null || options.reservedCores() < layout.coresPerSocket(),
        "reserving %s cores of each socket leaves none for jobs",
        options.reservedCores());
    GresDevices gres = new GresDevices(used, options, sockets, warnings);
    List<GresDevice> devices = gres.devices();
    return new NodeSettings(
        layout,
        sockets.socketsPerPackage,
        !used.node().gpus().isEmpty(),
        devices,
        gres.autoDetect(),
        gres.leftOutFiles(),
        gres.hasUnequalLinks(devices),
        gres.features(),
        gres.missing(),
        !used.node().cpus().efficiency().isEmpty(),
        warnings);
  }

  /** Returns whether Slurm must count NUMA nodes as sockets. */
  public boolean hasNumaSockets() {
    return socketsPerPackage > 1;
  }

  /** Returns how many devices each socket has, or nothing if their sockets are unknown. */
  public Multiset<Integer> devicesBySocket() {
    return HashMultiset.create(
        devices.stream().flatMap(device -> device.socket().stream()).toList());
  }

  /** Returns whether gres.conf gives each GPU its cores. */
  public boolean hasCores() {
    return devices.stream().anyMatch(device -> device.settings().containsKey("Cores"));
  }
}
