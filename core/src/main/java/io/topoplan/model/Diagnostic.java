package io.topoplan.model;

import com.google.auto.value.AutoValue;

/** Something odd or worth knowing that was noticed while reading, and did not stop it. */
@AutoValue
public abstract class Diagnostic {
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
    SKIPPED,
    /** No PCIe tree has all the paths that were read. They are kept, and the graph differs. */
    UNEXPLAINED_PATHS,
    /** A provider's topology file for NCCL contradicts itself or the machine, and was overruled. */
    TOPOLOGY_FILE_WRONG,
    /** Such a file was compared with the machine, and agrees. */
    TOPOLOGY_FILE_FITS;

    /** Returns whether a user should hear of it even when the node itself is not shown. */
    public boolean isWarning() {
      return this != NOTE && this != UNEXPLAINED_PATHS && this != TOPOLOGY_FILE_FITS;
    }

    /** Returns whether something is broken, and not only seen in part or oddly. */
    public boolean isFault() {
      return this == FAULT || this == GPU_LOST || this == NVLINKS_DOWN;
    }
  }

  Diagnostic() {}

  /** Returns a diagnostic with these values. */
  public static Diagnostic of(Kind kind, String text) {
    return new AutoValue_Diagnostic(kind, text);
  }

  /** Returns what sort of thing it is. */
  public abstract Kind kind();

  /** Returns what was seen, as a sentence. */
  public abstract String text();
}
