package io.topoplan.slurm.internal;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** The names in {@code Type=}. */
public final class GpuTypes {
  private static final Pattern MIG_PROFILE = Pattern.compile("\\dg\\.\\d+gb");
  private static final Pattern SHORT_MODEL =
      Pattern.compile("(?<![a-z0-9])(?:g?[abhklmptv]\\d{1,4}[a-z]?|mi\\d{2,3}[a-z]?)(?![a-z0-9])");
  private static final CharMatcher LETTER_OR_DIGIT =
      CharMatcher.inRange('a', 'z').or(CharMatcher.inRange('0', '9'));

  private GpuTypes() {}

  public static boolean isMigProfile(String type) {
    return MIG_PROFILE.matcher(type).find();
  }

  /** Returns a model's name as AutoDetect spells it. */
  public static String detected(String model) {
    return Ascii.toLowerCase(model).replace(' ', '_');
  }

  /** Returns a model's name without its brand, as {@code a100-sxm4-80gb}, if Slurm can take it. */
  public static Optional<String> full(String model) {
    String name =
        LETTER_OR_DIGIT
            .or(CharMatcher.is('-'))
            .negate()
            .trimAndCollapseFrom(Ascii.toLowerCase(model), '_')
            .replaceFirst("^(nvidia_|amd_)?(geforce_|tesla_|quadro_)?", "");
    return Optional.of(Ascii.truncate(name, 64, "")).filter(type -> type.matches("[a-z].*"));
  }

  /** Returns the part of a model's name that people call it by, as {@code a100}. */
  public static Optional<String> brief(String model) {
    return SHORT_MODEL
        .matcher(detected(model))
        .results()
        .map(MatchResult::group)
        .findFirst()
        .or(() -> full(model));
  }

  /**
   * Returns whether a model's name has this part, whatever the letter case and punctuation. A
   * number must be there whole: {@code a10} is no part of an A100, nor {@code t4} of a T400.
   */
  public static boolean isPartOf(String part, String model) {
    String pattern =
        LETTER_OR_DIGIT
            .retainFrom(Ascii.toLowerCase(part))
            .chars()
            .mapToObj(Character::toString)
            .collect(joining("[^a-z0-9]*"));
    return !pattern.isEmpty()
        && Pattern.compile("(?<!\\d)" + pattern + "(?!(?<=\\d)\\d)")
            .matcher(Ascii.toLowerCase(model))
            .find();
  }
}
