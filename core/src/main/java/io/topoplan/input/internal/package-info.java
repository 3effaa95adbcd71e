/** The one way from bytes to lines: decompressing, decoding and cleaning. */
@NullMarked
package io.topoplan.input.internal;

import org.jspecify.annotations.NullMarked;
