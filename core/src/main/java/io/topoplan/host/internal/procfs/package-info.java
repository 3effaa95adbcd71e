/** Reads processes and their threads from /proc. */
@NullMarked
package io.topoplan.host.internal.procfs;

import org.jspecify.annotations.NullMarked;
