package io.topoplan.slurm;

import static io.topoplan.input.UsageException.checkUsage;

import io.topoplan.internal.SafeText;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A Slurm release, such as 24.11.
 *
 * @param year its first number
 * @param month its second
 */
public record SlurmVersion(int year, int month) implements Comparable<SlurmVersion> {
  private static final Pattern FORM = Pattern.compile("(?<![\\d.])(\\d\\d)\\.(\\d\\d)(?!\\d)");

  /** Checks that the numbers can be a release's. */
  public SlurmVersion {
    checkUsage(
        year >= 14 && year < 100 && month >= 1 && month <= 12,
        "Slurm has no release %s.%s",
        year,
        month);
  }

  /**
   * Reads {@code 24.11}, {@code 24.11.5} or the output of {@code slurmd -V}.
   *
   * @throws IllegalArgumentException if the text names no release
   */
  public static SlurmVersion parse(String text) {
    Matcher version = FORM.matcher(text);
    checkUsage(version.find(), "%s is not a Slurm release such as 24.11", SafeText.quote(text));
    return new SlurmVersion(Integer.parseInt(version.group(1)), Integer.parseInt(version.group(2)));
  }

  /** Returns whether this is the given release or a later one. */
  public boolean isAtLeast(int otherYear, int otherMonth) {
    return compareTo(new SlurmVersion(otherYear, otherMonth)) >= 0;
  }

  @Override
  public int compareTo(SlurmVersion other) {
    return Integer.compare(year * 100 + month, other.year * 100 + other.month);
  }

  @Override
  public String toString() {
    return year + (month < 10 ? ".0" : ".") + month;
  }
}
