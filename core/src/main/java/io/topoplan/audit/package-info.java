/**
 * Judges jobs, nodes and Slurm's configuration by rules. Start at {@link io.topoplan.audit.Audit}.
 */
@NullMarked
package io.topoplan.audit;

import org.jspecify.annotations.NullMarked;
