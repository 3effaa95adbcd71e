package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

import org.jspecify.annotations.Nullable;

/**
 * A vertex that traffic only passes through.
 *
 * @param kind what it is
 * @param index its position among the node's junctions of that kind that were read, or were
 *     inferred
 * @param inferred whether no source showed it, and only the path classes imply it. Its name then
 *     has a question mark, as in {@code SWITCH?0}
 */
public record Junction(Kind kind, int index, boolean inferred) implements Vertex {
  /** What a junction is. */
  public enum Kind {
    /** A NUMA node whose number no source gave, as in a matrix with no NUMA column. */
    UNNUMBERED_NUMA("NUMA?"),
    /** A PCIe root complex. */
    HOST_BRIDGE("HOST"),
    /** A PCIe switch, with all its ports. */
    PCIE_SWITCH("SWITCH"),
    /** All NVSwitches of the node, or another vendor's equivalent, as one vertex. */
    FABRIC_SWITCH("FABRIC");

    private final String prefix;

    Kind(String prefix) {
      this.prefix = prefix;
    }
  }

  /** Checks that the index is not negative. */
  public Junction {
    checkArgument(index >= 0, "junction index must not be negative: %s", index);
  }

  /** Returns whether a vertex is an inferred junction. */
  public static boolean isInferred(Vertex vertex) {
    return vertex instanceof Junction junction && junction.inferred;
  }

  /** Returns whether a vertex is a junction of this kind. */
  public static boolean is(Kind kind, Vertex vertex) {
    return vertex instanceof Junction junction && junction.kind == kind;
  }

  // Written out, as in GpuId: linking a record's own would add to the start-up of every command.
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Junction that
        && kind == that.kind
        && index == that.index
        && inferred == that.inferred;
  }

  @Override
  public int hashCode() {
    return (index * 31 + kind.prefix.hashCode()) * 2 + (inferred ? 1 : 0);
  }

  @Override
  public String toString() {
    return kind.prefix + (inferred ? "?" : "") + index;
  }
}
