/** Slurm's numbering, version rules and configuration files. See docs/slurm.md. */
@NullMarked
package io.topoplan.slurm;

import org.jspecify.annotations.NullMarked;
