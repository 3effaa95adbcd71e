/** Checks jobs, nodes and Slurm's configuration. Start at {@link io.topoplan.audit.Audit}. */
@NullMarked
package io.topoplan.audit;

import org.jspecify.annotations.NullMarked;
