/** Rules about the fabric's cables, Slurm's picture of them, and NVLink domains. */
@NullMarked
package io.topoplan.audit.internal.rules.network;

import org.jspecify.annotations.NullMarked;
