/** Assigns cores to the ranks on one node. */
@NullMarked
package io.topoplan.plan.internal.cpu;

import org.jspecify.annotations.NullMarked;
