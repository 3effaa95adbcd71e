package io.topoplan.cli.packaging;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterables;
import io.topoplan.cli.Topoplan;
import io.topoplan.cli.io.Terminal;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * Writes the man pages and the bash completion from the commands' own help, when the packages are
 * built. picocli's generator gives only AsciiDoc, which would bring Ruby into the build.
 */
final class Manuals {
  private Manuals() {}

  /** Writes the files under {@code args[0]}, the folder that is installed as /usr/share. */
  public static void main(String[] args) throws IOException {
    CommandLine top = Topoplan.commandLine(Terminal.silent("", Map.of()), null);
    Path pages = Files.createDirectories(Path.of(args[0], "man", "man1"));
    for (CommandLine command : Iterables.concat(List.of(top), top.getSubcommands().values())) {
      try (OutputStream page =
          new GZIPOutputStream(Files.newOutputStream(pages.resolve(name(command) + ".1.gz")))) {
        page.write(page(command, top).getBytes(UTF_8));
      }
    }
    Path completions = Files.createDirectories(Path.of(args[0], "bash-completion", "completions"));
    Files.writeString(completions.resolve("topoplan"), AutoComplete.bash("topoplan", top));
  }

  private static String name(CommandLine command) {
    return command.getCommandSpec().qualifiedName("-");
  }

  private static String page(CommandLine command, CommandLine top) {
    CommandSpec spec = command.getCommandSpec();
    String title = Ascii.toUpperCase(name(command));
    String version = top.getCommandSpec().version()[0];
    StringBuilder page = new StringBuilder(".TH %s 1 \"\" \"%s\"\n".formatted(title, version));
    page.append(".ad l\n.nh\n");
    page.append(".SH NAME\n" + text(name(command) + " - " + description(command)));
    page.append(
        ".SH SYNOPSIS\n" + text(command.getHelp().synopsis(0).strip().replaceAll("\\s+", " ")));
    page.append(spec.subcommands().isEmpty() ? "" : ".SH COMMANDS\n");
    spec.subcommands()
        .forEach((word, sub) -> page.append(".TP\n.B " + word + "\n" + text(description(sub))));
    page.append(".SH OPTIONS\n");
    for (ArgSpec argument : Iterables.concat(spec.positionalParameters(), spec.options())) {
      String form =
          argument instanceof OptionSpec option
              ? String.join(", ", option.names())
                  + (option.arity().max() > 0 ? " " + option.paramLabel() : "")
              : argument.paramLabel();
      page.append(".TP\n.B " + text(form) + text(String.join(" ", argument.description())));
    }
    page.append(".SH EXAMPLES\n");
    Stream.of(spec.usageMessage().footer())
        .filter(line -> !line.isEmpty())
        .forEach(line -> page.append(".PP\n" + text(line.strip())));
    Stream<String> others =
        Stream.concat(Stream.of(top), top.getSubcommands().values().stream())
            .filter(other -> !other.equals(command))
            .map(other -> name(other) + "(1)");
    return page
        + ".SH SEE ALSO\n"
        + text(others.collect(joining(", ")) + ", and the manual in share/doc/topoplan.");
  }

  private static String description(CommandLine command) {
    return String.join(" ", command.getCommandSpec().usageMessage().description());
  }

  /** Escapes a line for roff. */
  private static String text(String line) {
    return "\\&"
        + line.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq").replace("`", "\\(ga")
        + "\n";
  }
}
