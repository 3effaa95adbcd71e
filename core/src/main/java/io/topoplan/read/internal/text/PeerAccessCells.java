package io.topoplan.read.internal.text;

import io.topoplan.model.Diagnostic;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.PairFact;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** Reads the cells of {@code nvidia-smi topo -p2p r}. */
final class PeerAccessCells {
  private static final Set<String> REFUSALS = Set.of("CNS", "GNS", "TNS", "NS", "DR");
  private static final Set<String> OTHERS = Set.of("OK", "U", "X");

  /** The tables for NVLink, atomics and PCIe alone look the same, but answer other questions. */
  private static final Pattern OTHER_CAPABILITY = Pattern.compile("-p2p ?[nap]\\b");

  private PeerAccessCells() {}

  /** Returns whether the table has only peer-access cells. */
  static boolean matches(Grid grid) {
    return grid.columns().isEmpty()
        && grid.rows().stream()
            .flatMap(row -> row.cells().stream())
            .allMatch(cell -> REFUSALS.contains(cell) || OTHERS.contains(cell));
  }

  static void read(
      PastedText text, Grid grid, List<DeviceFacts> gpus, List<Integer> places, Facts facts) {
    int header = grid.header().number();
    if (text.lines().stream()
        .filter(line -> line.number() > header - 3 && line.number() <= header)
        .anyMatch(line -> OTHER_CAPABILITY.matcher(line.text()).find())) {
      facts.report(
          Diagnostic.Kind.SKIPPED,
          "The table at %s:%s was not used: only `nvidia-smi topo -p2p r` and `w` show peer access."
              .formatted(facts.source, header));
      return;
    }
    for (int i = 0; i < gpus.size(); i++) {
      for (int j = 0; j < i; j++) {
        String there = grid.rows().get(places.get(i)).cells().get(places.get(j));
        String back = grid.rows().get(places.get(j)).cells().get(places.get(i));
        boolean refused = REFUSALS.contains(there) || REFUSALS.contains(back);
        if (refused || (there.equals("OK") && back.equals("OK"))) {
          facts.pairs.add(
              new PairFact(gpus.get(j), gpus.get(i), null, 0, /* peerAccess= */ !refused));
        }
      }
    }
  }
}
