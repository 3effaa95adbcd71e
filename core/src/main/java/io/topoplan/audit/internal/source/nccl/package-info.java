/** Reads {@code NCCL_DEBUG=INFO} logs. Start at {@code NcclParser}. */
@NullMarked
package io.topoplan.audit.internal.source.nccl;

import org.jspecify.annotations.NullMarked;
