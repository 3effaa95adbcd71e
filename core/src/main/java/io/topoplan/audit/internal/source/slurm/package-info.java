/** Reads what slurm.conf and gres.conf say about a node. */
@NullMarked
package io.topoplan.audit.internal.source.slurm;

import org.jspecify.annotations.NullMarked;
