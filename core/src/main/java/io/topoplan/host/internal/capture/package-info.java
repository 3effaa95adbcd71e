/** Gathers a machine's raw sources, and what runs on it. */
@NullMarked
package io.topoplan.host.internal.capture;

import org.jspecify.annotations.NullMarked;
