package io.topoplan.internal;

/** Makes words agree with a number. */
public final class Plurals {
  private Plurals() {}

  /** Returns the number with its noun, as in {@code 1 GPU} or {@code 2 GPUs}. */
  public static String count(long number, String noun) {
    return number + " " + noun + (number == 1 ? "" : "s");
  }

  public static String isAre(long number) {
    return number == 1 ? "is" : "are";
  }
}
