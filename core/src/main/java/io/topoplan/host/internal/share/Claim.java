package io.topoplan.host.internal.share;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableSet;
import io.topoplan.input.UsageException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a process holds, or waits for. It is one line, which any user may read.
 *
 * @param job the launcher that started it, or else a process of its own. Of two that wait, the
 *     older job goes first
 * @param devices each GPU's index, with the start of its UUID where that is known; or that of a MIG
 *     instance
 */
public record Claim(
    boolean isWaiting, ProcessId process, ProcessId job, Set<String> devices, CpuSet cpus) {
  private static final String ID = "(\\d{1,18}\\.\\d{1,9}\\.\\d{1,18})";
  private static final Pattern LINE =
      Pattern.compile(
          "(holds|wants) gpus=([\\w:,-]*) cpus=([\\d,-]*) process="
              + ID
              + " job="
              + ID
              + "(?: .*)?");
  private static final int UUID_START = 12;

  /** Returns how a claim names a GPU. A container has indexes of its own, but the same UUIDs. */
  public static String nameOf(Gpu gpu) {
    return gpu.id().index()
        + gpu.uuid()
            .filter(uuid -> uuid.matches("GPU-[\\p{XDigit}-]{36}"))
            .map(uuid -> ":" + nameOf(uuid))
            .orElse("");
  }

  /** Returns how a claim names the MIG instance with this UUID. */
  public static String nameOf(String uuid) {
    return uuid.matches("[\\w-]{36,40}")
        ? uuid.substring(0, UUID_START)
        : "MIG-" + Integer.toHexString(uuid.hashCode());
  }

  /** Returns whether it has the device of that name. */
  public boolean has(String name) {
    return devices.stream()
        .anyMatch(
            own ->
                (own.contains(":") && name.contains(":"))
                    ? after(own).equals(after(name))
                    : before(own).equals(before(name)));
  }

  private static String before(String name) {
    return name.contains(":") ? name.substring(0, name.indexOf(':')) : name;
  }

  private static String after(String name) {
    return name.substring(name.indexOf(':'));
  }

  /** Returns whether the job is a launcher, whose later steps are no part of this claim. */
  boolean hasLauncher() {
    return job.compareTo(process) < 0;
  }

  public boolean sharesDeviceWith(Claim other) {
    return devices.stream().anyMatch(other::has);
  }

  String toLine() {
    return String.join(
        "",
        isWaiting ? "wants" : "holds",
        " gpus=",
        String.join(",", devices),
        " cpus=",
        cpus.toString(),
        " process=",
        process.toString(),
        " job=",
        job.toString());
  }

  static Optional<Claim> parse(String line) {
    Matcher parts = LINE.matcher(line);
    try {
      return parts.matches()
          ? Optional.of(
              new Claim(
                  parts.group(1).equals("wants"),
                  ProcessId.parse(parts.group(4)),
                  ProcessId.parse(parts.group(5)),
                  ImmutableSet.copyOf(Splitter.on(',').omitEmptyStrings().split(parts.group(2))),
                  CpuSet.parse(parts.group(3))))
          : Optional.empty();
    } catch (UsageException noCpus) {
      return Optional.empty();
    }
  }
}
