/**
 * Chooses GPUs, cores, memory nodes and NICs for a job. Start at {@link io.topoplan.plan.Planner}.
 */
@NullMarked
package io.topoplan.plan;

import org.jspecify.annotations.NullMarked;
