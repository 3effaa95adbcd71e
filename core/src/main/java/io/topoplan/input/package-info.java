/** What every reader takes and throws: a named input, and an error that points into it. */
@NullMarked
package io.topoplan.input;

import org.jspecify.annotations.NullMarked;
