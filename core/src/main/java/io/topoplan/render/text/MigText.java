package io.topoplan.render.text;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.ImmutableSortedMultiset;
import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.MigInstance;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.ArrayList;
import java.util.List;

/** Says how a node's GPUs are split into MIG instances. */
final class MigText {
  private MigText() {}

  /** Writes a table with a row for each instance, if there are any. */
  static void writeInstances(Topology node, Page page) {
    List<List<String>> rows = new ArrayList<>();
    for (Gpu gpu : node.gpus()) {
      for (MigInstance instance : gpu.migInstances().orElse(List.of())) {
        rows.add(
            List.of(
                String.valueOf(gpu.id().index()),
                instance.profile(),
                Labels.text(instance.gpuInstanceId()),
                Labels.text(instance.computeInstanceId()),
                Labels.text(instance.uuid())));
      }
    }
    if (!rows.isEmpty()) {
      page.table(List.of("GPU", "MIG profile", "GPU instance", "Compute instance", "UUID"), rows);
    }
  }

  /**
   * Returns a clause such as {@code ; MIG on GPU0-3 (2 x 3g.20gb)} for each way in which GPUs are
   * split. The instances' order and ids make no difference to it.
   */
  static String clauses(Topology node) {
    ListMultimap<String, GpuId> bySplit = LinkedListMultimap.create();
    node.gpus().stream()
        .filter(gpu -> gpu.migEnabled().orElse(false))
        .forEach(
            gpu ->
                bySplit.put(
                    gpu.migInstances().map(MigText::counts).orElse("instances unknown"), gpu.id()));
    return bySplit.keySet().stream()
        .map(
            split -> "; MIG on GPU" + DeviceNumbers.ranges(bySplit.get(split)) + " (" + split + ")")
        .collect(joining());
  }

  private static String counts(List<MigInstance> instances) {
    return instances.isEmpty()
        ? "no instances"
        : ImmutableSortedMultiset.copyOf(Lists.transform(instances, MigInstance::profile))
            .entrySet()
            .stream()
            .map(profile -> profile.getCount() + " x " + profile.getElement())
            .collect(joining(", "));
  }
}
