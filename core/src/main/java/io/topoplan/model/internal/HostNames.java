package io.topoplan.model.internal;

import com.google.common.base.CharMatcher;
import java.util.Comparator;

/** How one host goes by several names. */
public final class HostNames {
  /** What a host is called whose name no source gave. */
  public static final String UNNAMED = "localhost";

  /** Sorts {@code gpu2} before {@code gpu10}. It suits the names of switches too. */
  public static final Comparator<String> ORDER = HostNames::compare;

  private static final CharMatcher DIGIT = CharMatcher.inRange('0', '9');

  private HostNames() {}

  private static int compare(String one, String other) {
    int at = 0;
    while (at < one.length() && at < other.length() && one.charAt(at) == other.charAt(at)) {
      at++;
    }
    int digits = digitsAt(one, at);
    int otherDigits = digitsAt(other, at);
    boolean inNumber =
        (at > 0 && DIGIT.matches(one.charAt(at - 1))) || (digits > 0 && otherDigits > 0);
    return inNumber && digits != otherDigits ? digits - otherDigits : one.compareTo(other);
  }

  private static int digitsAt(String name, int start) {
    int end = DIGIT.negate().indexIn(name, start);
    return (end < 0 ? name.length() : end) - start;
  }

  /** Returns the name without its digits. Hosts that share it are most often of one kind. */
  public static String stem(String name) {
    return DIGIT.removeFrom(name);
  }

  /** Returns the name without its domain, as Slurm knows a node. An IPv4 address stays whole. */
  public static String shortName(String host) {
    return host.matches("[\\d.]*") ? host : host.replaceFirst("\\..*", "");
  }

  /**
   * Returns whether two names are of one host: they are equal, or one is the other's short name.
   */
  public static boolean isSame(String one, String other) {
    return one.equals(other) || shortName(one).equals(other) || one.equals(shortName(other));
  }
}
