package io.topoplan.audit;

/** How much a finding matters, worst first. */
public enum Level {
  /** The job fails or crawls, the node is faulty, or Slurm will refuse it or misplace jobs. */
  ERROR,
  /** Something is likely to cost time. */
  WARNING,
  /** Worth knowing. */
  NOTE
}
