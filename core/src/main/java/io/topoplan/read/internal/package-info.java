/** Recognises sources by their content and hands them to the readers. Not API. */
@NullMarked
package io.topoplan.read.internal;

import org.jspecify.annotations.NullMarked;
