package io.topoplan.read;

import io.topoplan.input.InputException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;

/**
 * Recognises the files in a fleet's folder that are clearly no node's source. A doubtful file
 * counts as a node's, since all that a dead node leaves may be an empty file or an error from ssh.
 */
final class StrayFiles {
  /** Names that no host has. Such a file may well quote a matrix. */
  private static final Pattern WELL_KNOWN =
      Pattern.compile(
          "(?i)(?:readme|license|notes?|todo|changelog|makefile|hosts|hostfile|hostlist|inventory"
              + "|\\w*sums|lost\\+found|__macosx|nohup|slurm-\\d+)(?:\\.(?:txt|md|rst|out))?"
              + "|thumbs\\.db|desktop\\.ini");

  /** The extensions of documents, scripts, configuration and checksums. */
  private static final Pattern OTHER_TYPE =
      Pattern.compile(
          "(?i).*\\.(?:md|rst|pdf|docx?|xlsx?|html?|svg|png|jpe?g|sh|sbatch|py|lua|conf|cfg|ini"
              + "|toml|ya?ml|md5|sha\\d+|sig|asc)");

  private StrayFiles() {}

  static boolean isStray(Path file) {
    String name = String.valueOf(file.getFileName());
    return WELL_KNOWN.matcher(name).matches()
        || (OTHER_TYPE.matcher(name).matches() && Files.isRegularFile(file) && !isSource(file));
  }

  private static boolean isSource(Path file) {
    try {
      TopologyReader.read(file);
      return true;
    } catch (InputException noSource) {
      return false;
    }
  }
}
