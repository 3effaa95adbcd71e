/** Writes the summary of the evidence, and the report as JSON. */
@NullMarked
package io.topoplan.audit.internal.report;

import org.jspecify.annotations.NullMarked;
