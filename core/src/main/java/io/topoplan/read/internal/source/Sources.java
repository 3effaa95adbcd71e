package io.topoplan.read.internal.source;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.internal.Text;
import io.topoplan.input.internal.TextLine;
import io.topoplan.json.TopologyJson;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Topology;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;
import io.topoplan.read.internal.merge.Merger;
import io.topoplan.read.internal.text.MigTableReader;
import io.topoplan.read.internal.text.SmiFailures;
import io.topoplan.read.internal.tree.FileTree;
import java.util.ArrayList;
import java.util.List;

/** Reads the sources of one node and merges them. */
public final class Sources {
  private Sources() {}

  public static Topology read(List<Source> sources) throws InputException {
    List<Facts> facts = new ArrayList<>();
    List<Source> empty = new ArrayList<>();
    for (Source source : sources) {
      FileTree tree = Recogniser.tree(source);
      if (tree != null) {
        boolean mayNest = source.folder().isPresent();
        facts.addAll(recognised(source, FolderReader.read(source.name(), tree, mayNest)));
        continue;
      }
      Text text = Text.of(source);
      if (sources.size() == 1 && Recogniser.hasSchema(text, "topology")) {
        // Merging would derive again what the document already has, perhaps differently.
        return TopologyJson.read(source);
      }
      if (text.content().isBlank()) {
        empty.add(source);
      } else {
        facts.addAll(recognised(source, readText(text)));
      }
    }
    for (Source source : empty) {
      // `nvlink --status` prints nothing for a PCIe card, so allow that beside a source of GPUs.
      if (facts.stream().allMatch(each -> each.gpus.isEmpty())) {
        throw new InputException(source.name(), 1, "is empty");
      }
      Facts nothing = new Facts(Format.NVLINK_STATUS, source.name(), 0);
      nothing.report(
          Diagnostic.Kind.DISAGREEMENT,
          source.name()
              + " is empty. That is right only for `nvidia-smi nvlink --status` on GPUs without"
              + " NVLink.");
      facts.add(nothing);
    }
    return Merger.merge(facts);
  }

  private static List<Facts> readText(Text text) throws InputException {
    List<Facts> found = Recogniser.read(text);
    TextLine failure = found.isEmpty() ? SmiFailures.find(text).orElse(null) : null;
    if (failure != null) {
      throw new InputException(
          text.source(),
          failure.number(),
          "holds no topology: " + SmiFailures.quote(failure.text()));
    }
    if (found.isEmpty()) {
      MigTableReader.refuseOtherTables(text);
    }
    return found;
  }

  private static List<Facts> recognised(Source source, List<Facts> found) throws InputException {
    if (found.isEmpty()) {
      throw new InputException(
          source.name(),
          source.folder().isPresent() ? 0 : 1,
          "holds no topology: expected the output of nvidia-smi, lscpu (in English), numactl,"
              + " lstopo or `topoplan capture`, or another source that docs/sources.md lists. An"
              + " NCCL log and Slurm's files are not sources; `topoplan audit` has options for"
              + " them");
    }
    return found;
  }
}
