/** Lays out the ranks of one node: their GPUs, cores, memory and NICs. */
@NullMarked
package io.topoplan.plan.internal.node;

import org.jspecify.annotations.NullMarked;
