package io.topoplan.audit;

/** What a rule is about. */
public enum Scope {
  /** The hardware and its driver. No job's placement can make these rules fire. */
  NODE,
  /** Slurm's configuration. */
  CONFIG,
  /** A job's placement and communication. */
  JOB,
  /** The fabric's cables, and whether Slurm's topology fits them. */
  NETWORK
}
