package io.topoplan.audit.internal.facts;

import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.Topology;
import io.topoplan.slurm.SocketLayout;
import java.util.List;
import java.util.Optional;

/**
 * What Slurm's controller reports about its jobs and nodes.
 *
 * @param jobCount the number of jobs that it lists
 * @param jobs what the audited jobs hold, once for each group of hosts
 */
public record SlurmState(int jobCount, long jobsWithGpus, List<Job> jobs, List<Node> nodes) {
  /** A job's GPUs on each of some hosts. {@code gpuPerTask} is the option that isolates tasks. */
  public record Job(String id, int gpus, Optional<String> gpuPerTask, SourceLine line) {}

  /**
   * A node's layout according to the controller, and its real hardware if that is known. {@code
   * outOfService} quotes why it is drained or down.
   */
  public record Node(
      String name,
      SocketLayout layout,
      Optional<Topology> hardware,
      Optional<SourceLine> outOfService,
      SourceLine line) {}
}
