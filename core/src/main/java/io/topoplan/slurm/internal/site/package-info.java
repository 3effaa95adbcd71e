/** Reads the configuration that a cluster already has, and compares another with it. */
@NullMarked
package io.topoplan.slurm.internal.site;

import org.jspecify.annotations.NullMarked;
