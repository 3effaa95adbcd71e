package io.topoplan.render.svg;

import io.topoplan.model.Device;
import io.topoplan.model.Gpu;
import io.topoplan.model.Nic;
import io.topoplan.model.Vertex;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A NUMA node, bridge or switch of the picture, with everything below it. */
final class Branch {
  String label;

  /** Whether no source showed it, and the path classes only imply it. */
  final boolean inferred;

  /**
   * The bridge or switch that it draws; null for a NUMA node, and for a box that only groups NICs.
   */
  @Nullable Vertex junction;

  final List<Branch> branches = new ArrayList<>();
  final List<Gpu> gpus = new ArrayList<>();
  final List<Nic> nics = new ArrayList<>();

  Branch(String label, boolean inferred) {
    this.label = label;
    this.inferred = inferred;
  }

  Stream<Branch> all() {
    return Stream.concat(Stream.of(this), branches.stream().flatMap(Branch::all));
  }

  /** Returns the lowest index of the GPUs below, or the highest int if there are none. */
  int firstGpu() {
    return all()
        .flatMap(branch -> branch.gpus.stream())
        .mapToInt(gpu -> gpu.id().index())
        .min()
        .orElse(Integer.MAX_VALUE);
  }

  void add(Device device) {
    if (device instanceof Gpu gpu) {
      gpus.add(gpu);
    } else {
      nics.add((Nic) device);
    }
  }
}
