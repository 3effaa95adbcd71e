/** Pieces of POSIX shell that check and apply a binding. */
@NullMarked
package io.topoplan.launch.internal.shell;

import org.jspecify.annotations.NullMarked;
