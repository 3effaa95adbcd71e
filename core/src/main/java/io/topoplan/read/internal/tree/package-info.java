/** Folders and archives as one kind of thing, in which no link leads outside. Not API. */
@NullMarked
package io.topoplan.read.internal.tree;

import org.jspecify.annotations.NullMarked;
