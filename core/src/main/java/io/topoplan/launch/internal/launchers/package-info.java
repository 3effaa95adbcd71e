/** One writer for each launcher. A new launcher goes here, and in {@code Launcher}. */
@NullMarked
package io.topoplan.launch.internal.launchers;

import org.jspecify.annotations.NullMarked;
