/**
 * Matches the facts of all sources to each other and to the hardware. Start at {@code
 * EvidenceJoin}.
 */
@NullMarked
package io.topoplan.audit.internal.join;

import org.jspecify.annotations.NullMarked;
