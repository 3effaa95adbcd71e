package io.topoplan.json.internal;

import io.topoplan.model.PciAddress;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A machine's processes and the state of its GPUs at one moment: {@code topoplan/observations/1}.
 *
 * @param uses what the driver lists; empty if it could not be asked
 * @param lspci the lines of {@code lspci -vvv} about ACS
 */
public record Observations(
    Optional<String> host,
    Optional<Boolean> virtual,
    Map<Long, ObservedProcess> processes,
    Optional<List<Use>> uses,
    List<Load> loads,
    List<String> lspci,
    List<String> notes) {

  /** A process that the driver lists on a GPU. */
  public record Use(long pid, PciAddress gpu, long bytes) {}

  /** How busy a GPU was, and its PCIe generation then. */
  public record Load(PciAddress gpu, int percent, int generation, int highestGeneration) {}

  /** Returns a process's parent, its parent's parent and so on, as far as they were observed. */
  public List<ObservedProcess> ancestors(ObservedProcess process) {
    Set<Long> seen = new HashSet<>(Set.of(process.pid()));
    List<ObservedProcess> ancestors = new ArrayList<>();
    for (ObservedProcess at = processes.get(process.parent());
        at != null && seen.add(at.pid());
        at = processes.get(at.parent())) {
      ancestors.add(at);
    }
    return ancestors;
  }

  /** Returns the driver's list, unless its pids are of another namespace, as in a container. */
  public Optional<List<Use>> usesByOwnPids() {
    return uses.filter(
        all -> all.isEmpty() || all.stream().anyMatch(use -> processes.containsKey(use.pid())));
  }
}
