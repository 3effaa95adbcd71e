package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

/**
 * A vertex that traffic only passes through.
 *
 * @param kind what it is
 * @param index its position among the node's junctions of that kind
 */
public record Junction(Kind kind, int index) implements Vertex {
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

  @Override
  public String toString() {
    return kind.prefix + index;
  }
}
