package io.topoplan.audit.internal.evidence;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.model.CpuSet;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SocketLayout;
import java.util.List;
import java.util.Optional;

/** A line of gres.conf for GPUs. {@code count} is that of its files, if it has any. */
public record GresLine(
    ConfigLine line, String type, List<String> files, int count, Optional<CpuSet> cores) {
  public static GresLine of(ConfigLine line) throws InputException {
    try {
      List<String> files = HostList.expand(line.get("File").or(() -> line.get("Files")).orElse(""));
      return new GresLine(
          line,
          Ascii.toLowerCase(line.get("Type").orElse("")),
          files,
          files.isEmpty() ? ConfigValues.number(line, "Count", 1) : files.size(),
          line.get("Cores")
              .or(() -> line.get("CPUs"))
              .map(list -> CpuSet.parse(CharMatcher.anyOf("[]").removeFrom(list)))
              .filter(cores -> !cores.isEmpty()));
    } catch (UsageException e) {
      throw new InputException(line.source(), line.number(), String.valueOf(e.getMessage()));
    }
  }

  public String quote() {
    return ConfigValues.quote(line);
  }

  public boolean isOutOfRange(SocketLayout layout) {
    return cores.stream().flatMapToInt(CpuSet::stream).anyMatch(core -> core >= layout.cores());
  }
}
