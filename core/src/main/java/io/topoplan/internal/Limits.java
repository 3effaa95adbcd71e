package io.topoplan.internal;

/** Sizes past which input is refused, each far above any real node. */
public final class Limits {
  /** The largest real sources have about one megabyte. */
  public static final int SOURCE_BYTES = 16 << 20;

  public static final int GPUS = 256;
  public static final int GPU_INDEX = 1024;
  public static final int NICS = 1024;
  public static final int NUMA_NODES = 1024;
  public static final int CABLES = 250_000;
  public static final int LINES = 200_000;

  /** No format has longer lines. They are skipped, since patterns could be slow on them. */
  public static final int LINE_LENGTH = 50_000;

  /** The most ranks in one job. */
  public static final int MAX_RANKS = 1 << 18;

  private Limits() {}
}
