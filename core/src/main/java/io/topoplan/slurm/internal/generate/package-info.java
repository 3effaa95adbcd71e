/** Works out what Slurm is told about each node, and writes the configuration files. */
@NullMarked
package io.topoplan.slurm.internal.generate;

import org.jspecify.annotations.NullMarked;
