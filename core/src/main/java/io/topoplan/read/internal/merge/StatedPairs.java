package io.topoplan.read.internal.merge;

import io.topoplan.input.InputException;
import io.topoplan.model.PathClass;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.facts.PairFact;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the sources state outright about pairs of devices, as opposed to what their links imply. */
final class StatedPairs {
  /** All that was stated about one pair. */
  static final class Statement {
    @Nullable PairFact fabric;
    @Nullable PairFact pcie;
    @Nullable Boolean peerAccess;

    @Nullable PathClass pcieClass() {
      return pcie == null ? null : pcie.pathClass();
    }

    /** Returns whether a source that shows the fabric gave this pair a PCIe class. */
    boolean deniesFabric() {
      return fabric == null && pcie != null && isFromFabricMatrix(pcie);
    }
  }

  private static final Statement NOTHING = new Statement();

  private final Map<JoinedDevice, Map<JoinedDevice, Statement>> statements = new HashMap<>();
  private final Notes notes;

  StatedPairs(List<Facts> sources, Devices devices, Notes notes) throws InputException {
    this.notes = notes;
    for (Facts facts : sources) {
      for (PairFact pair : facts.pairs) {
        JoinedDevice a = devices.of(pair.a());
        JoinedDevice b = devices.of(pair.b());
        if (a != null && b != null && a != b) {
          Statement statement = row(a).computeIfAbsent(b, unused -> new Statement());
          row(b).put(a, statement);
          add(statement, pair, a, b);
        }
      }
    }
  }

  private Map<JoinedDevice, Statement> row(JoinedDevice device) {
    return statements.computeIfAbsent(device, unused -> new HashMap<>());
  }

  Statement of(JoinedDevice a, JoinedDevice b) {
    return statements.getOrDefault(a, Map.of()).getOrDefault(b, NOTHING);
  }

  private void add(Statement statement, PairFact pair, JoinedDevice a, JoinedDevice b)
      throws InputException {
    if (statement.peerAccess == null) {
      statement.peerAccess = pair.peerAccess();
    }
    if (pair.pathClass() == null) {
      return;
    }
    boolean fabric = pair.pathClass().isFabric();
    PairFact earlier = fabric ? statement.fabric : statement.pcie;
    PairFact otherKind = fabric ? statement.pcie : statement.fabric;
    // NV# hides the PCIe class, so the two clash only if both tables would have shown NVLink.
    if (earlier == null && otherKind != null && isFromFabricMatrix(fabric ? otherKind : pair)) {
      earlier = otherKind;
    }
    if (earlier == null) {
      statement.fabric = fabric ? pair : statement.fabric;
      statement.pcie = fabric ? statement.pcie : pair;
    } else if (!label(earlier).equals(label(pair))) {
      String subject = "path from " + a.id() + " to " + b.id();
      Facts source = pair.a().origin;
      if (source.format == Format.MATRIX) {
        throw source.contradiction(
            pair.b().line,
            "the " + subject + " is " + label(pair),
            earlier.a().origin,
            "has " + label(earlier));
      }
      notes.disagreement("The " + subject, label(earlier), earlier.a().origin, label(pair), source);
    }
  }

  private static boolean isFromFabricMatrix(PairFact pair) {
    return pair.a().origin.format == Format.MATRIX && pair.a().origin.showsFabric;
  }

  private static String label(PairFact pair) {
    return pair.pathClass() == PathClass.NVLINK
        ? "NV" + pair.links()
        : String.valueOf(pair.pathClass());
  }
}
