/** Readers of the XML that hwloc, NCCL and nvidia-smi write. Not API. */
@NullMarked
package io.topoplan.read.internal.xml;

import org.jspecify.annotations.NullMarked;
