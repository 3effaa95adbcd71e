package io.topoplan.model.internal;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Tells a job on a GPU from a desktop or a monitoring daemon. */
public final class GpuUse {
  /**
   * Programs that have a compute context and do no work of a user's. The kernel cuts names at 15
   * characters.
   */
  private static final Pattern DAEMON =
      Pattern.compile(
          "(?:.*/)?(?:Xorg|Xwayland|gnome-(?:shell|remote).*|kwin.*|plasmashell|nvidia-(?:cuda-mps|persist|smi|powerd).*|nv-(?:hostengine|fabricmanag).*|dcgm-exporter|nvi?top)");

  /** A desktop, or one of its programs, seldom has more. */
  private static final long DESKTOP_BYTES = 2L << 30;

  /** No compute context is smaller. */
  private static final long CONTEXT_BYTES = 200L << 20;

  private static final int BUSY_PERCENT = 50;

  private GpuUse() {}

  /**
   * Returns whether a compute process is a job. One that also draws may be a browser or a terminal.
   */
  public static boolean isJob(String name, boolean alsoDraws, long bytes) {
    return !DAEMON.matcher(name).matches() && (!alsoDraws || bytes > DESKTOP_BYTES);
  }

  /** Judges by memory and load, where the processes are not listed. Null is unknown. */
  public static @Nullable Boolean byLoad(
      @Nullable Long usedBytes, @Nullable Integer percent, @Nullable Boolean hasDisplay) {
    if (usedBytes == null && percent == null) {
      return null;
    }
    boolean busy = percent != null && percent >= BUSY_PERCENT && !Boolean.TRUE.equals(hasDisplay);
    return busy
        || (usedBytes != null
            && usedBytes > (Boolean.FALSE.equals(hasDisplay) ? CONTEXT_BYTES : DESKTOP_BYTES));
  }
}
