/** What one source says about a node, before it is merged with the others. Not API. */
@NullMarked
package io.topoplan.read.internal.facts;

import org.jspecify.annotations.NullMarked;
