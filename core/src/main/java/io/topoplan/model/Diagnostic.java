package io.topoplan.model;

/**
 * Something odd or worth knowing that was noticed while reading, and did not stop it.
 *
 * @param kind what sort of thing it is
 * @param text what was seen, as a sentence
 */
public record Diagnostic(Kind kind, String text) {
  /** What sort of thing a diagnostic is. */
  public enum Kind {
    /** How the node was read, or a harmless oddity. */
    NOTE,
    /** Two sources differ, and the more trusted one was followed. */
    DISAGREEMENT,
    /** A cgroup confined the reader to some CPUs, though it saw them all. */
    CONFINED,
    /** A source shows only part of the node, as from a container or cgroup. */
    PARTIAL_VIEW,
    /** A device, its driver or a tool is in some trouble that has no kind of its own. */
    FAULT,
    /** The driver can no longer use a GPU, as when it has fallen off the bus. */
    GPU_LOST,
    /** Every NVLink of a GPU is inactive, though it is wired to others. */
    NVLINKS_DOWN,
    /** Some of the input was not understood, or a tool says that it left something out. */
    SKIPPED;

    /** Returns whether something is broken, and not only seen in part or oddly. */
    public boolean isFault() {
      return this == FAULT || this == GPU_LOST || this == NVLINKS_DOWN;
    }
  }
}
