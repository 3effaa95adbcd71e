package io.topoplan.input;

import com.google.common.base.Strings;
import org.jspecify.annotations.Nullable;

/**
 * A request, option or name that cannot be honoured. Its message is meant for the person who gave
 * it. Any other {@code IllegalArgumentException} is a bug, in topoplan or in its caller.
 */
public final class UsageException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  /** Takes a message that says what is wrong and, where that is known, what to do instead. */
  public UsageException(String message) {
    super(message);
  }

  /** Throws one unless the condition holds. Each {@code %s} in the template takes an argument. */
  public static void checkUsage(boolean condition, String template, @Nullable Object... arguments) {
    if (!condition) {
      throw new UsageException(Strings.lenientFormat(template, arguments));
    }
  }
}
