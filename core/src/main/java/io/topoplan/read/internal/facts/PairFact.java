package io.topoplan.read.internal.facts;

import io.topoplan.model.PathClass;
import org.jspecify.annotations.Nullable;

/**
 * What a source states about two of its devices.
 *
 * @param pathClass their path's class, if it says
 * @param links the # of NV#, or 0 on PCIe
 * @param peerAccess whether they can read each other's memory, if it says
 */
public record PairFact(
    DeviceFacts a,
    DeviceFacts b,
    @Nullable PathClass pathClass,
    int links,
    @Nullable Boolean peerAccess) {

  public static PairFact path(DeviceFacts a, DeviceFacts b, PathClass pathClass, int links) {
    return new PairFact(a, b, pathClass, links, null);
  }
}
