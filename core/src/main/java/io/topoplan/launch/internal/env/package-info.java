/** What launchers, Slurm and the GPUs' runtimes tell a process through its environment. */
@NullMarked
package io.topoplan.launch.internal.env;

import org.jspecify.annotations.NullMarked;
