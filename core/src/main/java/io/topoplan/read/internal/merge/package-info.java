/** Joins the facts of several sources into one topology. Not API. See docs/sources.md. */
@NullMarked
package io.topoplan.read.internal.merge;

import org.jspecify.annotations.NullMarked;
