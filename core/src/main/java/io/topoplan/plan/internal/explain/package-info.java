/** Puts what the engine decided into sentences: reasons, compromises and refusals. */
@NullMarked
package io.topoplan.plan.internal.explain;

import org.jspecify.annotations.NullMarked;
