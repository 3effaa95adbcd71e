/** Calls NVIDIA's management library through JNA. */
@NullMarked
package io.topoplan.host.internal.nvml;

import org.jspecify.annotations.NullMarked;
