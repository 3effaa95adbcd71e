package io.topoplan.cli.option;

import static java.util.stream.Collectors.joining;

import com.google.common.math.LongMath;
import io.topoplan.audit.Scope;
import io.topoplan.input.UsageException;
import io.topoplan.internal.Spelling;
import io.topoplan.launch.LaunchOptions;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.model.internal.RangeList;
import io.topoplan.plan.CoreShare;
import io.topoplan.plan.Goal;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SlurmVersion;
import io.topoplan.slurm.SocketLayout;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.TypeConversionException;

/** Turns option values into the library's types. */
public final class Converters {
  /** GPU indexes in the syntax of a CPU list. It is one value, so picocli must not see a list. */
  record GpuList(List<GpuId> ids) {}

  /** An amount of memory. */
  record Size(long bytes) {}

  /**
   * A size in powers of ten: the driver keeps some of a GPU's memory, so one of 80 GB has under 80
   * GiB.
   */
  record GpuMemory(long bytes) {}

  private Converters() {}

  public static void register(CommandLine commandLine) {
    register(commandLine, CpuSet.class, CpuSet::parse);
    register(commandLine, SocketLayout.class, SocketLayout::parse);
    register(commandLine, SlurmVersion.class, SlurmVersion::parse);
    register(commandLine, Size.class, text -> new Size(bytes(text, 1024)));
    register(commandLine, GpuMemory.class, text -> new GpuMemory(bytes(text, 1000)));
    register(commandLine, GpuList.class, text -> new GpuList(gpus(text)));
    register(commandLine, Integer.class, Converters::number);
    register(commandLine, int.class, Converters::number);
    Set<PathClass> floors = EnumSet.range(PathClass.NVLINK, PathClass.SYS);
    register(commandLine, PathClass.class, text -> constant(floors, text));
    registerEnum(commandLine, SlurmOptions.When.class);
    registerEnum(commandLine, SlurmOptions.AutoDetect.class);
    registerEnum(commandLine, Goal.class);
    registerEnum(commandLine, CoreShare.class);
    registerEnum(commandLine, Scope.class);
    registerEnum(commandLine, LaunchOptions.Memory.class);
  }

  /**
   * Registers a parser for a type. Java 17 cannot archive a lambda for an interface of picocli's,
   * so there is only this one.
   */
  private static <T> void register(
      CommandLine commandLine, Class<T> type, Function<String, T> parser) {
    commandLine.registerConverter(type, text -> parse(parser, text));
  }

  /** Accepts the constants of an enum in lower case, with hyphens. */
  public static <E extends Enum<E>> void registerEnum(CommandLine commandLine, Class<E> type) {
    register(commandLine, type, text -> constant(EnumSet.allOf(type), text));
  }

  private static int number(String text) {
    try {
      return Integer.parseInt(text);
    } catch (NumberFormatException e) {
      throw new TypeConversionException("'" + text + "' is not a whole number below 2^31");
    }
  }

  /**
   * Parses an amount of memory. The units are powers of two. A bare number is in M, as in Slurm,
   * unless it is so small that G may be meant.
   */
  private static long bytes(String text, int base) {
    Matcher size =
        Pattern.compile("(?i)(\\d{1,9}(?:\\.\\d{1,3})?) ?([MGT])(?:i?B)?")
            .matcher(text.matches("\\d{4,}") ? text + "M" : text);
    if (!size.matches()) {
      throw new TypeConversionException("'" + text + "' is not a size such as 512G");
    }
    int unit = "MGT".indexOf(size.group(2).toUpperCase(Locale.ROOT));
    return (long) (Double.parseDouble(size.group(1)) * LongMath.pow(base, 2 + unit));
  }

  static List<GpuId> gpus(String list) {
    return GpuId.listOf(RangeList.parse(list).stream().toArray());
  }

  private static <T> T parse(Function<String, T> parser, String text) {
    try {
      return parser.apply(text);
    } catch (UsageException e) {
      throw new TypeConversionException(e.getMessage());
    }
  }

  private static <E extends Enum<E>> E constant(Set<E> choices, String text) {
    for (E choice : choices) {
      if (Spelling.of(choice).equalsIgnoreCase(text)) {
        return choice;
      }
    }
    String names = choices.stream().map(Spelling::of).collect(joining(", "));
    throw new TypeConversionException("'" + text + "' is not one of " + names);
  }
}
