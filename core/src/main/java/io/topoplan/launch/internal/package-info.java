/** Binds a process from inside its running job, for {@code topoplan run}. */
@NullMarked
package io.topoplan.launch.internal;

import org.jspecify.annotations.NullMarked;
