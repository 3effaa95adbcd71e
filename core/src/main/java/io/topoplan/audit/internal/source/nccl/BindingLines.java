package io.topoplan.audit.internal.source.nccl;

import com.google.common.base.Ascii;
import io.topoplan.audit.internal.facts.Binding;
import io.topoplan.input.UsageException;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.launch.internal.env.RankVariables;
import io.topoplan.model.CpuSet;
import java.math.BigInteger;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Reads what {@code mpirun --report-bindings} and {@code srun --cpu-bind=verbose} print. */
final class BindingLines {
  private static final Pattern OPEN_MPI =
      Pattern.compile("\\[([\\w.-]{1,64}):(\\d{1,9})] (?:MCW r|R)ank (\\d{1,7}) bound to (.++)");

  /**
   * Open MPI 4 writes {@code core 3[hwt 0]}, and 5 writes {@code core:0-3} or {@code core:L0-3}.
   */
  private static final Pattern CORES = Pattern.compile("\\[core[ :]L?(\\d[\\d,-]{0,400}+)");

  private static final Pattern SLURM =
      Pattern.compile(
          "cpu[-_]bind[\\w-]{0,10}= ?\\w{1,10} ++- ([\\w.-]{1,64}), task ++(\\d{1,7}) ++\\d{1,7}"
              + " \\[(\\d{1,9})]: mask 0x(\\p{XDigit}{1,2048}+)");

  private BindingLines() {}

  static Optional<Binding> read(SourceLine line) {
    try {
      Matcher slurm = SLURM.matcher(line.text());
      if (slurm.find()) {
        BigInteger mask = new BigInteger(slurm.group(4), 16);
        CpuSet cpus =
            CpuSet.of(IntStream.range(0, mask.bitLength()).filter(mask::testBit).toArray());
        return binding(RankVariables.SLURM, slurm, 3, 2, cpus, line);
      }
      Matcher mpi = OPEN_MPI.matcher(line.text());
      if (mpi.find()) {
        String cores =
            CORES
                .matcher(mpi.group(4))
                .results()
                .map(core -> core.group(1))
                .collect(Collectors.joining(","));
        return binding(RankVariables.OPEN_MPI, mpi, 2, 3, CpuSet.parse(cores), line);
      }
      return Optional.empty();
    } catch (UsageException garbled) {
      return Optional.empty();
    }
  }

  private static Optional<Binding> binding(
      RankVariables launcher, Matcher found, int pid, int rank, CpuSet cpus, SourceLine line) {
    SourceLine quote =
        new SourceLine(line.source(), line.number(), Ascii.truncate(found.group(), 200, "..."));
    return cpus.isEmpty()
        ? Optional.empty()
        : Optional.of(
            new Binding(
                launcher,
                found.group(1),
                found.group(pid),
                Integer.parseInt(found.group(rank)),
                cpus,
                quote));
  }
}
