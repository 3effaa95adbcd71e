package io.topoplan.read.internal.merge;

import static java.util.Objects.requireNonNull;

import io.topoplan.input.InputException;
import io.topoplan.model.Diagnostic;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Joins tables of MIG's GPU instances to the GPUs. Such a table knows a GPU by its index alone, and
 * leaves out those that have no instance.
 */
final class MigTableJoin {
  private MigTableJoin() {}

  /**
   * Returns NVIDIA's GPUs with what the tables say of them.
   *
   * @param gpus those that other sources show, in the driver's order or else in PCI order
   * @param whole whether they are all the GPUs that the driver counts
   */
  static List<JoinedDevice> join(
      List<Facts> tables, List<JoinedDevice> gpus, boolean whole, Notes notes)
      throws InputException {
    if (tables.isEmpty()) {
      return gpus;
    }
    if (gpus.isEmpty()) {
      return alone(tables, notes);
    }
    Map<Integer, JoinedDevice> byIndex = IndexJoin.byDriverIndex(gpus);
    if (byIndex.isEmpty() && whole) {
      gpus.forEach(gpu -> byIndex.put(byIndex.size(), gpu));
      IndexJoin.assumePciOrder(tables.get(0), gpus, notes);
    }
    for (Facts table : tables) {
      for (DeviceFacts view : table.gpus) {
        JoinedDevice gpu = byIndex.get(view.index);
        if (gpu != null) {
          gpu.add(view);
        } else if (whole) {
          throw table.contradiction(
              view.line,
              "there is a GPU" + view.index,
              gpus.get(0).views.get(0).origin,
              "has none");
        } else {
          notes.report(
              Diagnostic.Kind.SKIPPED,
              "Nothing says which GPU is GPU%s of %s, so its MIG instances were not used."
                  .formatted(view.index, table.label));
        }
      }
    }
    return gpus;
  }

  private static List<JoinedDevice> alone(List<Facts> tables, Notes notes) {
    Map<Integer, JoinedDevice> byIndex = new TreeMap<>();
    for (Facts table : tables) {
      for (DeviceFacts view : table.gpus) {
        JoinedDevice gpu = byIndex.putIfAbsent(requireNonNull(view.index), new JoinedDevice(view));
        if (gpu != null) {
          gpu.add(view);
        }
      }
    }
    notes.report(
        Diagnostic.Kind.PARTIAL_VIEW,
        "%s lists only GPUs that have MIG instances. Add the output of `%s`."
            .formatted(tables.get(0).label, Notes.MIG_INSTANCES));
    return List.copyOf(byIndex.values());
  }
}
