package io.topoplan.host.internal.share;

import com.google.common.base.CharMatcher;
import com.google.common.base.Joiner;
import com.google.common.base.Splitter;
import com.google.common.collect.ComparisonChain;
import io.topoplan.host.internal.procfs.Procfs;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Names a process for good, since a pid alone is used again.
 *
 * @param start when it started, in clock ticks since the boot
 * @param namespace the PID namespace that the pid counts in
 */
public record ProcessId(long start, long pid, long namespace) implements Comparable<ProcessId> {
  private static final Procfs PROC = new Procfs(Path.of("/"));
  private static final long OWN_NAMESPACE =
      Long.parseLong(
          "0" + CharMatcher.inRange('0', '9').retainFrom(PROC.link("self/ns/pid").orElse("")));

  // Places in /proc/PID/stat, counted from the field after the program's name.
  private static final int PARENT = 1;
  private static final int START = 19;

  /** Returns the process that has a pid now, unless it has ended or is hidden. */
  public static Optional<ProcessId> of(long pid) {
    return stat(pid)
        .filter(fields -> !fields.get(0).equals("Z"))
        .map(fields -> new ProcessId(Long.parseLong(fields.get(START)), pid, OWN_NAMESPACE));
  }

  private static Optional<List<String>> stat(long pid) {
    return PROC.text(pid + "/stat")
        .map(
            text -> Splitter.on(' ').splitToList(text.substring(text.lastIndexOf(')') + 1).strip()))
        .filter(fields -> fields.size() > START);
  }

  /** Returns whether it is seen running, as this user. */
  boolean runsAs(String user) {
    return of(pid).equals(Optional.of(this)) && PROC.owner(pid).equals(Optional.of(user));
  }

  /**
   * Returns whether it would be seen if it ran. A container or {@code hidepid} hides other
   * processes.
   */
  boolean canBeSeen() {
    return namespace == OWN_NAMESPACE && stat(1).isPresent();
  }

  /**
   * Returns the nearest ancestor that lacks a variable. For that of a local rank, it is the
   * launcher.
   */
  public ProcessId ancestorWithout(String variable) {
    Optional<ProcessId> parent =
        stat(pid).flatMap(fields -> of(Long.parseLong(fields.get(PARENT))));
    return parent
        .map(
            each ->
                each.environment().contains("\0" + variable + "=")
                    ? each.ancestorWithout(variable)
                    : each)
        .orElse(this);
  }

  /** Returns whether it runs, and was started with a variable at this value. */
  public boolean has(String variable, String value) {
    return namespace == OWN_NAMESPACE
        && environment().contains("\0" + variable + "=" + value + "\0");
  }

  private String environment() {
    return "\0" + PROC.text(pid + "/environ").orElse("") + "\0";
  }

  static ProcessId parse(String text) {
    List<Long> numbers = Splitter.on('.').splitToStream(text).map(Long::valueOf).toList();
    return new ProcessId(numbers.get(0), numbers.get(1), numbers.get(2));
  }

  /** Puts the older process first. */
  @Override
  public int compareTo(ProcessId other) {
    return ComparisonChain.start()
        .compare(start, other.start)
        .compare(pid, other.pid)
        .compare(namespace, other.namespace)
        .result();
  }

  /**
   * Returns whether it is the same. A record's own method would cost a short command several
   * milliseconds to link.
   */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ProcessId that && compareTo(that) == 0;
  }

  @Override
  public int hashCode() {
    return Long.hashCode(pid);
  }

  @Override
  public String toString() {
    return Joiner.on('.').join(start, pid, namespace);
  }
}
