/** Immutable values that say what was observed, and where. Rules see nothing else of the input. */
@NullMarked
package io.topoplan.audit.internal.facts;

import org.jspecify.annotations.NullMarked;
