package io.topoplan.input.internal;

/**
 * One cleaned line of a {@link Text}.
 *
 * @param number its place in the input, from 1
 * @param host the host or task that pdsh or srun put before it; empty if there was none
 */
public record TextLine(int number, String host, String text) {}
