package io.topoplan.plan;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.auto.value.AutoValue;
import com.google.common.collect.ImmutableMap;
import java.util.Collections;
import java.util.Map;

/** How a job's hosts are found in a cluster, for {@link PlanRequest#hosts}. */
@AutoValue
public abstract class HostPolicy {
  /** The ways of finding hosts. */
  public enum Kind {
    BEST,
    EVENLY,
    EXACTLY
  }

  HostPolicy() {}

  /** Chooses among the hosts, by the criteria that {@link ClusterPlanner} lists. */
  public static HostPolicy best() {
    return new AutoValue_HostPolicy(Kind.BEST, Map.of());
  }

  /** Takes as few hosts as have room, from the first, and spreads the ranks evenly over them. */
  public static HostPolicy evenly() {
    return new AutoValue_HostPolicy(Kind.EVENLY, Map.of());
  }

  /** Puts so many ranks on each host, in the map's order, as a batch system has allocated them. */
  public static HostPolicy exactly(Map<String, Integer> ranksByHost) {
    checkUsage(
        !ranksByHost.isEmpty() && Collections.min(ranksByHost.values()) > 0,
        "an allocation needs a host, and each host a rank");
    return new AutoValue_HostPolicy(Kind.EXACTLY, ImmutableMap.copyOf(ranksByHost));
  }

  /** Returns which way this is. */
  public abstract Kind kind();

  /** Returns the allocation of {@link #exactly}; for other kinds it is empty. */
  public abstract Map<String, Integer> ranksByHost();
}
