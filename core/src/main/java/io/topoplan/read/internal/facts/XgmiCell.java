package io.topoplan.read.internal.facts;

import io.topoplan.model.Link;
import io.topoplan.model.PathClass;
import java.util.Set;

/**
 * What KFD says of two GPUs in one XGMI hive, read from sysfs or from rocm-smi's tables. Its count
 * of hops is no help, since that is 1 for any two.
 */
public final class XgmiCell {
  /** The weights of a direct link. Each hop weighs 15, but on some MI300 a link weighs 13 or 41. */
  private static final Set<Integer> DIRECT = Set.of(13, 15, 41);

  private static final int MAX_LINKS = 16;

  private final DeviceFacts gpu;
  private final DeviceFacts peer;
  private int weight;
  private int ofOneLink;
  private int ofAllLinks;

  public XgmiCell(DeviceFacts gpu, DeviceFacts peer) {
    this.gpu = gpu;
    this.peer = peer;
  }

  /** Returns whether a weight is that of one or more hops over XGMI, and not of a way over PCIe. */
  public static boolean isXgmiWeight(int weight) {
    return DIRECT.contains(weight) || weight == 30 || weight == 45;
  }

  public XgmiCell weight(int weight) {
    this.weight = weight;
    return this;
  }

  /**
   * Sets KFD's minimum and maximum bandwidth, in MB/s. Both are 0 without a direct link, and on
   * older kernels.
   */
  public XgmiCell bandwidth(int ofOneLink, int ofAllLinks) {
    this.ofOneLink = ofOneLink;
    this.ofAllLinks = ofAllLinks;
    return this;
  }

  /** Records that the two are in one hive, and any direct links that they have. */
  public void addTo(Facts facts) {
    facts.pairs.add(PairFact.path(gpu, peer, PathClass.XGMI, 1));
    if (ofOneLink > 0 && ofAllLinks >= ofOneLink) {
      gpu.fabricGigabytesPerLink = ofOneLink / 1000.0;
      peer.fabricGigabytesPerLink = gpu.fabricGigabytesPerLink;
      facts.fabricLinks.add(
          FabricLink.toGpu(gpu, peer, Link.Kind.XGMI, Math.min(MAX_LINKS, ofAllLinks / ofOneLink)));
    } else if (DIRECT.contains(weight)) {
      facts.fabricLinks.add(FabricLink.toGpu(gpu, peer, Link.Kind.XGMI, 1));
    }
  }
}
