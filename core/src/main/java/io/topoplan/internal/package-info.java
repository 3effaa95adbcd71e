/** Wording, quoting and limits that all packages share. Not API. */
@NullMarked
package io.topoplan.internal;

import org.jspecify.annotations.NullMarked;
