package io.topoplan.input.internal;

import org.jspecify.annotations.Nullable;

/**
 * One cleaned line of a {@link Text}.
 *
 * @param number its place in the input, from 1
 * @param host the host or task that pdsh or srun put before it; null if there was none
 */
public record TextLine(int number, @Nullable String host, String text) {}
