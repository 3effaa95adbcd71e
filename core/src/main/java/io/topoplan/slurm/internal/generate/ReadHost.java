package io.topoplan.slurm.internal.generate;

import io.topoplan.slurm.internal.node.NodeKind;
import io.topoplan.slurm.internal.node.NodeMemory;

/**
 * A host whose hardware was read.
 *
 * @param name its name; empty for a single node whose name is unknown
 */
public record ReadHost(String name, NodeKind kind, NodeMemory memory) {}
