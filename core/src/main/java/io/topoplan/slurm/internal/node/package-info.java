/** Works out what Slurm is told about one node's hardware. */
@NullMarked
package io.topoplan.slurm.internal.node;

import org.jspecify.annotations.NullMarked;
