package io.topoplan.model.internal;

import io.topoplan.model.Gpu;
import java.util.Arrays;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** The names of MIG profiles, as the driver gives them and Slurm puts them in a GRES type. */
public final class MigProfiles {
  /** Matches a name. Its ending may be such as {@code +me}, {@code -me} or {@code +me.all}. */
  public static final String REGEX =
      "(?:\\d{1,2}c\\.)?\\d{1,2}g\\.\\d{1,4}gb(?:[+-][a-z.+-]{1,20})?";

  private static final Pattern NAME = Pattern.compile(REGEX);
  private static final Pattern SIZE = Pattern.compile("\\d+g\\.\\d+gb");

  private MigProfiles() {}

  public static boolean isName(String text) {
    return NAME.matcher(text).matches();
  }

  /** Returns the name for a compute instance of so many slices in a GPU instance of so many. */
  public static String name(long computeSlices, long gpuSlices, long gigabytes) {
    return (computeSlices == gpuSlices ? "" : computeSlices + "c.")
        + gpuSlices
        + "g."
        + gigabytes
        + "gb";
  }

  /** Returns an instance's share of the compute slices that a GPU's instances have. */
  public static double shareOf(Gpu gpu, int instance) {
    int[] slices =
        gpu.migInstances().orElseThrow().stream()
            .mapToInt(
                each -> Math.max(1, Integer.parseInt(each.profile().replaceFirst("\\D.*", ""))))
            .toArray();
    return (double) slices[instance] / Arrays.stream(slices).sum();
  }

  /** Returns the size of a profile's GPU instance: {@code 3g.20gb} for {@code 1c.3g.20gb}. */
  public static String gpuInstanceSize(String profile) {
    return SIZE.matcher(profile).results().map(MatchResult::group).findFirst().orElse(profile);
  }
}
