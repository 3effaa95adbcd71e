/** The rule for what an audit reads. The packages below read, join and judge the evidence. */
@NullMarked
package io.topoplan.audit.internal;

import org.jspecify.annotations.NullMarked;
