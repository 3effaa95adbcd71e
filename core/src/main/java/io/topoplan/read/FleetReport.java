package io.topoplan.read;

import com.google.auto.value.AutoValue;
import io.topoplan.input.InputException;
import java.nio.file.Path;
import java.util.List;

/** Which nodes of a {@link Fleet} were read, and which could not be. */
@AutoValue
public abstract class FleetReport {
  FleetReport() {}

  static FleetReport of(Path folder, List<String> hosts, List<UnreadableNode> unreadable) {
    return new AutoValue_FleetReport(folder, List.copyOf(hosts), List.copyOf(unreadable));
  }

  /** Returns the fleet's folder. */
  public abstract Path folder();

  /** Returns the hosts that were read, sorted. There is at least one. */
  public abstract List<String> hosts();

  /** Returns the other nodes, in the order of {@link Fleet#hosts}. */
  public abstract List<UnreadableNode> unreadable();

  /**
   * Insists on the whole fleet.
   *
   * @throws InputException if any node is unreadable
   */
  public final void orThrow() throws InputException {
    if (!unreadable().isEmpty()) {
      throw new InputException(
          folder().toString(),
          unreadable().size()
              + " of its nodes cannot be used; fix them, or move their sources away");
    }
  }
}
