package io.topoplan.plan.internal.node;

import static java.util.Objects.requireNonNull;

import java.util.BitSet;
import java.util.EnumMap;
import java.util.Map;

/** A job on one kind of host: which of its GPUs the job can use, whatever is free. */
public final class JobOnKind {
  public final NodeModel node;
  public final Job job;

  /** For each constraint, the GPUs that pass it and all before it. */
  private final Map<GpuConstraint, BitSet> passing = new EnumMap<>(GpuConstraint.class);

  public JobOnKind(NodeModel node, Job job) {
    this.node = node;
    this.job = job;
    BitSet left = new BitSet();
    left.set(0, node.gpus.size);
    for (GpuConstraint constraint : GpuConstraint.values()) {
      for (int gpu = 0; gpu < node.gpus.size; gpu++) {
        left.set(gpu, left.get(gpu) && constraint.admits(node, node.gpus.gpu(gpu), job));
      }
      passing.put(constraint, (BitSet) left.clone());
    }
  }

  /** Returns those of some GPUs that pass a constraint and all before it. */
  public BitSet passing(GpuConstraint last, BitSet gpus) {
    BitSet left = (BitSet) gpus.clone();
    left.and(requireNonNull(passing.get(last)));
    return left;
  }
}
