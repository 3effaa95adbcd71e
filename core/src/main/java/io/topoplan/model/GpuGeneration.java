package io.topoplan.model;

/** A GPU's architecture, as far as it decides how fast the GPU's links are. */
public enum GpuGeneration {
  /** NVIDIA's Maxwell and earlier. */
  MAXWELL("Maxwell"),
  /** P100, P40 and GTX 10. */
  PASCAL("Pascal"),
  /** V100. */
  VOLTA("Volta"),
  /** T4 and RTX 20. */
  TURING("Turing"),
  /** A100, A800 and A30. */
  AMPERE("Ampere (A100)"),
  /** The other Ampere chips, whose NVLinks are slower: A40, A10, RTX A6000 and RTX 30. */
  AMPERE_GA10X("Ampere (A40 or RTX)"),
  /** L40, L4 and RTX 40. */
  ADA("Ada"),
  /** H100, H200, H800, H20 and GH200. */
  HOPPER("Hopper"),
  /** B200, GB200, RTX 50 and later. */
  BLACKWELL("Blackwell"),
  /** AMD's MI100, and the MI50 and MI60 before it. */
  CDNA1("MI100"),
  /** AMD's MI210, MI250 and MI250X. */
  CDNA2("MI200"),
  /** AMD's MI300 and MI325. */
  CDNA3("MI300"),
  /** AMD's MI350 and MI355. */
  CDNA4("MI350");

  private final String label;

  GpuGeneration(String label) {
    this.label = label;
  }

  /** Returns the name by which people know it. */
  public String label() {
    return label;
  }
}
