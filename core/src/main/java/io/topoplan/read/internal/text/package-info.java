/** Readers of the text that tools print and people paste. Not API. */
@NullMarked
package io.topoplan.read.internal.text;

import org.jspecify.annotations.NullMarked;
