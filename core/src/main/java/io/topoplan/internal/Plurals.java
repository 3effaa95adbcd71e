package io.topoplan.internal;

/** Makes words agree with a number. */
public final class Plurals {
  private Plurals() {}

  /** Returns the number with its noun, as in {@code 1 GPU} or {@code 2 GPUs}. */
  public static String count(long number, String noun) {
    if (number == 1) {
      return "1 " + noun;
    }
    return number
        + " "
        + (noun.endsWith("leaf")
            ? noun.replaceFirst("f$", "ves")
            : noun + (noun.endsWith("ch") ? "es" : "s"));
  }

  public static String isAre(long number) {
    return number == 1 ? "is" : "are";
  }
}
