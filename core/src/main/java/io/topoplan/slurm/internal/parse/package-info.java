/** Parses Slurm's files and the output of its commands. */
@NullMarked
package io.topoplan.slurm.internal.parse;

import org.jspecify.annotations.NullMarked;
