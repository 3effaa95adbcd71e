package io.topoplan.cli;

import static java.util.stream.Collectors.joining;

import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.PathClass;
import io.topoplan.plan.Goal;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import picocli.CommandLine;
import picocli.CommandLine.TypeConversionException;

/** Turns option values into the library's types. */
final class Converters {
  /** GPU indexes in the syntax of a CPU list. It is one value, so picocli must not see a list. */
  record GpuList(List<GpuId> ids) {}

  private Converters() {}

  static void register(CommandLine commandLine) {
    commandLine.registerConverter(CpuSet.class, Converters::list);
    commandLine.registerConverter(
        GpuList.class, text -> new GpuList(GpuId.listOf(list(text).stream().toArray())));
    commandLine.registerConverter(
        PathClass.class, text -> constant(EnumSet.range(PathClass.NVLINK, PathClass.SYS), text));
    commandLine.registerConverter(Integer.class, Converters::number);
    commandLine.registerConverter(int.class, Converters::number);
    registerEnum(commandLine, Goal.class);
    registerEnum(commandLine, ShowCommand.Format.class);
    registerEnum(commandLine, PlanCommand.Format.class);
  }

  private static <E extends Enum<E>> void registerEnum(CommandLine commandLine, Class<E> type) {
    commandLine.registerConverter(type, text -> constant(EnumSet.allOf(type), text));
  }

  private static int number(String text) {
    try {
      return Integer.parseInt(text);
    } catch (NumberFormatException e) {
      throw new TypeConversionException("'" + text + "' is not a whole number below 2^31");
    }
  }

  private static CpuSet list(String text) {
    try {
      return CpuSet.parse(text);
    } catch (IllegalArgumentException e) {
      throw new TypeConversionException(e.getMessage());
    }
  }

  private static <E extends Enum<E>> E constant(Set<E> choices, String text) {
    return choices.stream()
        .filter(choice -> spell(choice).equalsIgnoreCase(text))
        .findFirst()
        .orElseThrow(
            () ->
                new TypeConversionException(
                    "'"
                        + text
                        + "' is not one of "
                        + choices.stream().map(Converters::spell).collect(joining(", "))));
  }

  private static String spell(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
