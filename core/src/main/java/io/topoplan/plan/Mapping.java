package io.topoplan.plan;

import com.google.auto.value.AutoValue;

/** How near a plan keeps its job's traffic, compared with the launchers' default order. */
@AutoValue
public abstract class Mapping {
  /** Where the traffic stays, as shares from 0 to 1, and what it costs. */
  @AutoValue
  public abstract static class Locality {

    Locality() {}

    /** Returns a locality with these values. */
    public static Locality of(
        double onFabric, double inNode, double underOneSwitch, double meanCost) {
      return new AutoValue_Mapping_Locality(onFabric, inNode, underOneSwitch, meanCost);
    }

    /** Returns the share on NVLink or another vendor's GPU fabric, inside a host or a block. */
    public abstract double onFabric();

    /** Returns the share inside a host. */
    public abstract double inNode();

    /** Returns the share inside a host, a block or a leaf switch. */
    public abstract double underOneSwitch();

    /** Returns the sum of traffic times path cost, for each unit of traffic. */
    public abstract double meanCost();
  }

  Mapping() {}

  /** Returns a mapping with these values. */
  public static Mapping of(String traffic, Locality planned, Locality blockOrder, boolean optimal) {
    return new AutoValue_Mapping(traffic, planned, blockOrder, optimal);
  }

  /** Returns the name of the pattern or file. */
  public abstract String traffic();

  /** Returns the figures of the plan. */
  public abstract Locality planned();

  /**
   * Returns those of block distribution, in which ranks count up through each host's GPUs in turn.
   */
  public abstract Locality blockOrder();

  /** Returns whether no other order of the ranks on these GPUs costs less. */
  public abstract boolean optimal();
}
