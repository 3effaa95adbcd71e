/** Tells what each source is, hands it to its reader, and has the results merged. */
@NullMarked
package io.topoplan.read.internal.source;

import org.jspecify.annotations.NullMarked;
