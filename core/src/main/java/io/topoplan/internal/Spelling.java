package io.topoplan.internal;

import com.google.common.base.Ascii;

/** Writes values as reports, JSON and the command line all show them. */
public final class Spelling {
  private Spelling() {}

  /** Returns a size to the nearest GiB. */
  public static String gibibytes(long bytes) {
    return Math.round(bytes / (double) (1 << 30)) + " GiB";
  }

  /** Returns an enum constant as JSON and the command line spell it, such as host-bandwidth. */
  public static String of(Enum<?> constant) {
    return Ascii.toLowerCase(constant.name()).replace('_', '-');
  }
}
