/**
 * Turns what a node says about itself into a topology. See {@link io.topoplan.read.TopologyReader}.
 */
@NullMarked
package io.topoplan.read;

import org.jspecify.annotations.NullMarked;
