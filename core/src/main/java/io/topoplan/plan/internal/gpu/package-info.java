/** Chooses GPUs on one node: the score of a set, and the search for the best. */
@NullMarked
package io.topoplan.plan.internal.gpu;

import org.jspecify.annotations.NullMarked;
