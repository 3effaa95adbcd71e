package io.topoplan.audit.internal.facts;

import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.CpuSet;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.SocketLayout;
import java.util.List;
import java.util.Optional;

/** A line of gres.conf for GPUs. {@code count} is that of its files, if it has any. */
public record GresLine(
    ConfigLine line, String type, List<String> files, int count, Optional<CpuSet> cores) {

  public SourceLine quote() {
    return ConfigValues.quote(line);
  }

  public boolean isOutOfRange(SocketLayout layout) {
    return cores.stream().flatMapToInt(CpuSet::stream).anyMatch(core -> core >= layout.cores());
  }
}
