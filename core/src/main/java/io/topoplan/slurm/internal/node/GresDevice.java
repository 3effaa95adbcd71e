package io.topoplan.slurm.internal.node;

import java.util.Map;
import java.util.Optional;

/**
 * What Slurm counts as one GPU: a whole one, or a MIG instance.
 *
 * @param model the name of the whole GPU
 * @param profile the MIG profile, if it is an instance
 * @param socket its socket as Slurm counts them, if known
 * @param settings the keys of its line in gres.conf after {@code Type=}; none with AutoDetect
 */
public record GresDevice(
    Optional<String> model,
    Optional<String> profile,
    Optional<Integer> socket,
    Map<String, String> settings) {}
