package io.topoplan.read.internal.facts;

import org.jspecify.annotations.Nullable;

/**
 * What a copy from a GPU reached, in one direction.
 *
 * @param peer the GPU at the other end, or null for the host's memory
 */
public record MeasuredRate(
    DeviceFacts gpu, @Nullable DeviceFacts peer, double gigabytesPerSecond) {}
