package io.topoplan.launch.internal.launchers;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.env.RuntimeGpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.Vendor;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The devices that a container or a systemd unit must be given for a rank. */
final class DeviceAccess {
  static final String RDMA_FOLDER = "/dev/infiniband";

  private final JobBinding job;
  private final RankBinding rank;

  DeviceAccess(JobBinding job, RankBinding rank) {
    this.job = job;
    this.rank = rank;
  }

  private List<GpuId> gpus() {
    return rank.visible().stream().map(RuntimeGpu::gpu).distinct().sorted().toList();
  }

  /**
   * Returns whether each GPU is known to be one device file. A partition or a MIG instance has
   * others.
   */
  boolean knowsFiles() {
    return job.gpus.vendor != Vendor.HUAWEI
        && !job.gpus.isNone
        && rank.migUuid().isEmpty()
        && gpus().stream()
            .map(rank.node()::gpu)
            .allMatch(gpu -> gpu.minor().isPresent() && RuntimeGpu.partitionsOf(gpu) == 1);
  }

  /** Returns the GPUs that a unit can open, which its runtime counts from 0. */
  List<GpuId> reachableInUnit() {
    return knowsFiles() ? gpus() : job.gpus.usable(rank.node());
  }

  /** Returns the same for a container. NVIDIA's toolkit finds the files itself. */
  List<GpuId> reachableInContainer() {
    checkUsage(
        job.gpus.vendor != Vendor.HUAWEI,
        "a container needs Ascend's own runtime; use the cgroup script's CPUs with its flags");
    return job.gpus.vendor == Vendor.NVIDIA ? gpus() : reachableInUnit();
  }

  /** Returns how NVIDIA's container toolkit names the GPUs; nothing for another vendor's. */
  List<String> toolkitNames() {
    return job.gpus.vendor != Vendor.NVIDIA
        ? List.of()
        : rank.migUuid()
            .map(List::of)
            .orElse(
                Lists.transform(
                    gpus(), gpu -> job.gpus.uuid(gpu).orElse(String.valueOf(gpu.index()))));
  }

  boolean namesRdmaPorts() {
    return rank.defaults().containsKey("UCX_NET_DEVICES");
  }

  /** Returns the files and folders to pass to a container, beside the toolkit's. */
  List<String> containerFiles() {
    List<String> files = new ArrayList<>();
    if (job.gpus.vendor == Vendor.AMD) {
      files.add("/dev/kfd");
      files.addAll(knowsFiles() ? ownFiles() : List.of("/dev/dri"));
    }
    if (namesRdmaPorts()) {
      files.add(RDMA_FOLDER);
    }
    return files;
  }

  private List<String> ownFiles() {
    return Lists.transform(gpus(), gpu -> rank.node().gpu(gpu).deviceFile().orElseThrow());
  }

  /**
   * Returns systemd's properties that keep a unit to the rank's GPUs; none unless their files are
   * known.
   */
  List<String> unitProperties() {
    if (!knowsFiles()) {
      return List.of();
    }
    Stream<String> shared =
        job.gpus.vendor == Vendor.AMD
            ? Stream.of("/dev/kfd")
            : Stream.of("/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools");
    Stream<String> rdma =
        namesRdmaPorts() || rank.node().nics().stream().anyMatch(Nic::rdma)
            ? Stream.of("char-infiniband_verbs", RDMA_FOLDER + "/rdma_cm")
            : Stream.empty();
    return Stream.concat(
            Stream.of("DevicePolicy=closed"),
            Streams.concat(ownFiles().stream(), shared, rdma)
                .map(file -> "DeviceAllow=" + file + " rw"))
        .toList();
  }
}
