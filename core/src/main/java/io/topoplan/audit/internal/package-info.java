/** What the audit's evidence says, read but not judged. */
@NullMarked
package io.topoplan.audit.internal;

import org.jspecify.annotations.NullMarked;
