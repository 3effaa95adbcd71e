/**
 * The immutable description of a node. Start at {@link io.topoplan.model.Topology}.
 *
 * <p>A fact that no source gave is an empty {@code Optional}, never 0 or -1. A fact that was
 * inferred is listed in {@link io.topoplan.model.Topology#assumptions()}. Later releases may add
 * enum constants and properties; do not subclass the abstract value classes.
 */
@NullMarked
package io.topoplan.model;

import org.jspecify.annotations.NullMarked;
