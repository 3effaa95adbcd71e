package io.topoplan.read.internal.source;

import com.google.common.base.CharMatcher;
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
        List<Facts> found = FolderReader.read(source.name(), tree, mayNest);
        if (found.isEmpty()) {
          throw OtherTexts.unknown(source.name(), mayNest ? 0 : 1);
        }
        facts.addAll(found);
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
        facts.addAll(readText(text));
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
          "holds no topology: "
              + CharMatcher.is('.').trimTrailingFrom(SmiFailures.quote(failure.text()))
              + ". Mend the driver, and run `nvidia-smi topo -m` again");
    }
    if (found.isEmpty()) {
      MigTableReader.refuseOtherTables(text);
      throw OtherTexts.explain(text);
    }
    return found;
  }
}
