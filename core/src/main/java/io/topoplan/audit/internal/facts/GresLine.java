package io.topoplan.audit.internal.facts;

import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.CpuSet;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.SocketLayout;
import java.util.List;
import java.util.Optional;

/** A GPU line of gres.conf. Its {@code type} is in lower case. */
public record GresLine(
    ConfigLine line, Optional<String> type, List<String> files, int count, Optional<CpuSet> cores) {
  public SourceLine quote() {
    return ConfigValues.quote(line);
  }

  public boolean isOutOfRange(SocketLayout layout) {
    return cores.stream().flatMapToInt(CpuSet::stream).anyMatch(core -> core >= layout.cores());
  }
}
