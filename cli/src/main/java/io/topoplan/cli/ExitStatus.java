package io.topoplan.cli;

/** What the process exits with. */
final class ExitStatus {
  static final int DONE = 0;
  static final int DOES_NOT_FIT = 1;
  static final int BAD_INPUT = 2;

  private ExitStatus() {}
}
