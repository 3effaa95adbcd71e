package io.topoplan.cli;

import io.topoplan.host.Host;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options for reading this machine. */
final class HostOptions {
  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      description = "How long to wait for each answer from this machine's GPU driver. Default: 30.")
  @Nullable Integer seconds;

  Host host() {
    return seconds == null ? Host.local() : Host.local().withTimeLimit(Duration.ofSeconds(seconds));
  }
}
