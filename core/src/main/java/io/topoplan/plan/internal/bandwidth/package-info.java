/**
 * Predicts the all-reduce bandwidth of a set of GPUs, by packing rings into the capacities of the
 * graph as NCCL does. Start at {@link io.topoplan.plan.internal.bandwidth.BandwidthModel};
 * docs/cost-model.md has the rules.
 */
@NullMarked
package io.topoplan.plan.internal.bandwidth;

import org.jspecify.annotations.NullMarked;
