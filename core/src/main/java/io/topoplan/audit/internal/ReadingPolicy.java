package io.topoplan.audit.internal;

import io.topoplan.audit.Scope;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.read.internal.source.FolderReader;
import java.nio.file.Path;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Decides what an audit reads, from what the user gave and which scopes are wanted. The caller does
 * the reading.
 *
 * <p>An audit is about the local machine if the user says so. It also is if no source describes the
 * node, and the user names either a running job or no other evidence. Evidence that is out of scope
 * is not read at all, so it cannot fail a health check.
 */
public record ReadingPolicy(Set<Given> given, Set<Scope> scopes) {
  /** What a user can give. A plan or a baseline has no say here, as it is only compared with. */
  public enum Given {
    LIVE,
    SOURCE,
    PID,
    JOB,
    FLEET,
    NCCL_LOG,
    LSPCI,
    SCONTROL,
    SLURM_FILE,
    NETWORK
  }

  private static final Set<Given> SAVED_EVIDENCE =
      EnumSet.of(
          Given.FLEET,
          Given.NCCL_LOG,
          Given.LSPCI,
          Given.SCONTROL,
          Given.SLURM_FILE,
          Given.NETWORK);

  private boolean isAboutLocalMachine() {
    return given.contains(Given.LIVE)
        || (!given.contains(Given.SOURCE)
            && (namesRunningJob() || Collections.disjoint(given, SAVED_EVIDENCE)));
  }

  /** Returns whether processes are named. Beside scontrol's output, a job id selects from that. */
  private boolean namesRunningJob() {
    return given.contains(Given.PID)
        || (given.contains(Given.JOB) && !given.contains(Given.SCONTROL));
  }

  /** Returns whether to read the local machine's hardware. A source takes its place. */
  public boolean readsLocalNode() {
    return isAboutLocalMachine() && !given.contains(Given.SOURCE);
  }

  /** Returns whether to observe local processes. Those captured in a source take their place. */
  public boolean observesLocalProcesses(List<Source> sources) throws InputException {
    boolean wanted = (isAboutLocalMachine() || namesRunningJob()) && !isConfigOnly();
    for (Source source : sources) {
      wanted = wanted && FolderReader.observations(source).isEmpty();
    }
    return wanted;
  }

  /** Returns whether to read the logs and the plan, and to select by process or job. */
  public boolean readsJobEvidence() {
    return scopes.contains(Scope.JOB);
  }

  /** Returns whether to read scontrol's output and Slurm's files. */
  public boolean readsSlurmEvidence() {
    return !scopes.equals(Set.of(Scope.NODE));
  }

  /**
   * Returns the installed slurm.conf, if the local machine's configuration alone is audited and no
   * file of it is named. Its gres.conf and cgroup.conf are beside it.
   */
  public Optional<Path> installedSlurmConf(Map<String, String> environment) {
    return isAboutLocalMachine() && isConfigOnly() && !given.contains(Given.SLURM_FILE)
        ? Optional.of(Path.of(environment.getOrDefault("SLURM_CONF", "/etc/slurm/slurm.conf")))
        : Optional.empty();
  }

  /** Returns whether to ask the installed Slurm for its release, when the user names none. */
  public boolean asksInstalledVersion(boolean hasGresConf) {
    return isAboutLocalMachine() && hasGresConf;
  }

  private boolean isConfigOnly() {
    return scopes.equals(Set.of(Scope.CONFIG));
  }
}
