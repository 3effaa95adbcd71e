package io.topoplan.audit.internal.source.nccl;

import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Finds NCCL's last warning in PyTorch's exceptions. It follows {@code Last error:}, on the same
 * line where the message was escaped, and else on that rank's next line.
 */
final class LastErrors {
  private static final String MARK = "Last error:";
  private static final int MAX_PENDING = 64;

  /** What PyTorch prints next if NCCL had no warning to give. */
  private static final Pattern NO_WARNING =
      Pattern.compile(
          "$|['\"]|Exception raised|Traceback|frame #|terminate called|\\[\\w{1,8}\\d|.*NCCL"
              + " (?:INFO|WARN|error)");

  /** What launchers wrote in front of each mark whose next line has not come. */
  private final Set<String> pending = new LinkedHashSet<>();

  /** Takes each line of a file in turn, and returns the warning on it, if there is one. */
  Optional<String> warningOn(String line) {
    int mark = line.indexOf(MARK);
    if (mark >= 0) {
      String rest = line.substring(mark + MARK.length()).replaceFirst("^\\s*+(?:\\\\++n)?", "");
      if (rest.isEmpty() && pending.size() < MAX_PENDING) {
        pending.add(line.substring(0, mark).strip());
      }
      return warning(rest.replaceFirst("\\\\++n.*", ""));
    }
    String prefix =
        pending.isEmpty()
            ? null
            : pending.stream()
                .filter(line.strip()::startsWith)
                .max(Comparator.comparingInt(String::length))
                .orElse(null);
    if (prefix == null) {
      return Optional.empty();
    }
    pending.remove(prefix);
    return warning(line.strip().substring(prefix.length()).strip());
  }

  private static Optional<String> warning(String text) {
    return NO_WARNING.matcher(text).lookingAt() ? Optional.empty() : Optional.of(text);
  }
}
