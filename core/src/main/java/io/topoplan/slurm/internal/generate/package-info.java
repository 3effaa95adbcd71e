/** Groups nodes into lines and partitions, and writes the configuration files. */
@NullMarked
package io.topoplan.slurm.internal.generate;

import org.jspecify.annotations.NullMarked;
