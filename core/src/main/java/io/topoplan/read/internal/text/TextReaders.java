package io.topoplan.read.internal.text;

import static java.util.stream.Collectors.toSet;

import io.topoplan.input.InputException;
import io.topoplan.input.internal.Text;
import io.topoplan.internal.Limits;
import io.topoplan.model.Diagnostic;
import io.topoplan.read.internal.facts.Facts;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Offers a text to every reader. */
public final class TextReaders {
  /** Finds one tool's output in a text, which may hold other things too, as a bug report does. */
  private interface TextReader {
    /** Returns the facts of each occurrence, if any. Throws if the output is there but damaged. */
    List<Facts> read(PastedText text) throws InputException;
  }

  private static final List<TextReader> READERS =
      List.of(
          MatrixReader::read,
          LscpuReader::read,
          LscpuTableReader::read,
          NumactlReader::read,
          SlurmdReader::read,
          GpuQueryReader::read,
          ComputeAppsReader::read,
          GpuInformationReader::read,
          NvlinkStatusReader::read,
          MigTableReader::read,
          AmdSmiReader::read,
          LstopoReader::read,
          LspciTreeReader::read,
          NvbandwidthReader::read);

  private TextReaders() {}

  /** Returns what all the readers found, which is nothing if the text is of no known kind. */
  public static List<Facts> read(Text text) throws InputException {
    PastedText pasted = PastedText.of(text);
    List<Facts> found = new ArrayList<>();
    for (TextReader reader : READERS) {
      found.addAll(reader.read(pasted));
    }
    CollectEnvReader.addTo(found, pasted);
    Set<Integer> starts = found.stream().map(facts -> facts.line).collect(toSet());
    text.checkOneHost(line -> starts.contains(line.number()));
    pasted.reportTo(found);
    if (!found.isEmpty()) {
      Facts first = found.get(0);
      pasted.lines().stream()
          .filter(Line::reportsLostGpu)
          .limit(Limits.GPUS)
          .forEach(line -> first.report(Diagnostic.Kind.GPU_LOST, SmiFailures.quote(line.text())));
      SmiFailures.fault(text).ifPresent(first.diagnostics::add);
    }
    return found;
  }
}
