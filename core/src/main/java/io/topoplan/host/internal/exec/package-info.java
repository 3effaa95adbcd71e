/** Runs programs and driver calls within a time limit. */
@NullMarked
package io.topoplan.host.internal.exec;

import org.jspecify.annotations.NullMarked;
