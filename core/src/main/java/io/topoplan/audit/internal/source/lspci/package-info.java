/** Reads the output of {@code lspci -vvv}. */
@NullMarked
package io.topoplan.audit.internal.source.lspci;

import org.jspecify.annotations.NullMarked;
