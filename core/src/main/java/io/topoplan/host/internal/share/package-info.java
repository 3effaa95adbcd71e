/**
 * Claims on GPUs, by which the users of a machine without a scheduler keep out of each other's way.
 */
@NullMarked
package io.topoplan.host.internal.share;

import org.jspecify.annotations.NullMarked;
