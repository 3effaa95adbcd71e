package io.topoplan.cli.option;

import static io.topoplan.input.UsageException.checkUsage;

import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that say which nodes a command is about: one read from sources, or a fleet. */
public final class NodeOptions {
  public @Mixin SourceOptions sources;

  @Option(
      names = "--fleet",
      paramLabel = "DIR",
      description =
          "Many nodes, of any kinds: a folder with one source for each, named after its host.")
  @Nullable Path fleet;

  /** Returns the fleet's folder, if one is given. A SOURCE beside it is refused. */
  public Optional<Path> fleetAlone() {
    checkUsage(
        fleet == null || sources.names.isEmpty(), "give either --fleet or a SOURCE, not both");
    return Optional.ofNullable(fleet);
  }
}
