package io.topoplan.cli.option;

import io.topoplan.host.internal.capture.Machine;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options for reading this machine. */
public final class MachineOptions {
  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      description = "How long to wait for each answer from this machine's GPU driver. Default: 30.")
  @Nullable Integer seconds;

  public Machine machine() {
    return seconds == null
        ? Machine.local()
        : Machine.local().withTimeLimit(Duration.ofSeconds(seconds));
  }
}
