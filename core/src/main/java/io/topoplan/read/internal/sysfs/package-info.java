/** Reads the kernel's view of a node from sysfs and procfs, live or in a snapshot. Not API. */
@NullMarked
package io.topoplan.read.internal.sysfs;

import org.jspecify.annotations.NullMarked;
