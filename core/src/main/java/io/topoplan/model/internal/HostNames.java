package io.topoplan.model.internal;

/** How one host goes by several names. */
public final class HostNames {
  /** What a host is called whose name no source gave. */
  public static final String UNNAMED = "localhost";

  private HostNames() {}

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
