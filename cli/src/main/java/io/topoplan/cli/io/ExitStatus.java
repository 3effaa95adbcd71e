package io.topoplan.cli.io;

/** What the process exits with. */
public final class ExitStatus {
  public static final int DONE = 0;
  static final int DOES_NOT_FIT = 1;
  public static final int FOUND_FAULTS = 1;
  public static final int BAD_INPUT = 2;

  /** A bug in topoplan: EX_SOFTWARE of sysexits.h. */
  public static final int INTERNAL_ERROR = 70;

  /** Tells the launcher script to run what was printed. Users never see this status. */
  public static final int SCRIPT_FOLLOWS = 100;

  private ExitStatus() {}
}
