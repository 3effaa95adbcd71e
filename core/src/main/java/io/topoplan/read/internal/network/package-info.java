/** Reads the output of InfiniBand's discovery tools. */
@NullMarked
package io.topoplan.read.internal.network;

import org.jspecify.annotations.NullMarked;
