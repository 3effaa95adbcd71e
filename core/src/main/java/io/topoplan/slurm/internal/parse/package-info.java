/** Parsers for Slurm's configuration files and for the output of scontrol. */
@NullMarked
package io.topoplan.slurm.internal.parse;

import org.jspecify.annotations.NullMarked;
