/** Finds the ranks, and their GPUs, among the processes of a machine. */
@NullMarked
package io.topoplan.audit.internal.source.processes;

import org.jspecify.annotations.NullMarked;
