package io.topoplan.plan.internal.mapping;

/** How much of a mapping's traffic stays near, and the sum of traffic times cost. */
public final class MappingCost {
  public long total;
  public long onFabric;
  public long inNode;
  public long underOneSwitch;
  public long cost;
}
