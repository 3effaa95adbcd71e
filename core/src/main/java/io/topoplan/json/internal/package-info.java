/** JSON plumbing that the stored formats and the readers share. Not API. */
@NullMarked
package io.topoplan.json.internal;

import org.jspecify.annotations.NullMarked;
