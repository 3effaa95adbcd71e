package io.topoplan.host.internal.procfs;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toCollection;

import com.google.common.base.Joiner;
import com.google.common.base.Splitter;
import com.google.common.base.Suppliers;
import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import com.google.common.primitives.Longs;
import io.topoplan.json.internal.ObservedProcess;
import io.topoplan.json.internal.ObservedThreads;
import io.topoplan.launch.internal.env.JobVariables;
import io.topoplan.read.internal.sysfs.Cgroups;
import io.topoplan.read.internal.tree.DiskTree;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Finds the processes that an audit needs in procfs, and records how each is placed. */
public final class ProcessScan {
  private static final Pattern GPU_FILE =
      Pattern.compile("/dev/(?:nvidia|davinci|dri/renderD)\\d+");
  private static final Pattern JOB = Pattern.compile("/job_(\\d+)");

  /** From 26.05, Slurm names a job's cgroup by a unique id that does not give its number. */
  private static final Pattern UNIQUE_ID = Pattern.compile("/(s[0-9A-Z]{13})/step_");

  /** The title of a step's daemon, which any user may read. */
  private static final Pattern STEP_DAEMON = Pattern.compile("slurmstepd: \\[(\\d+)\\.");

  private static final int MAX_NAMED = 20;

  private final Path root;
  private final Procfs proc;
  private final Map<Long, Long> parents = new TreeMap<>();
  private final Map<Long, Map<String, String>> environments = new HashMap<>();
  private final Map<Long, List<String>> devices = new HashMap<>();
  private final Set<Long> unreadable = new TreeSet<>();
  private final Supplier<Map<String, String>> jobsByUniqueId =
      Suppliers.memoize(this::findStepDaemons);
  private final long self = ProcessHandle.current().pid();
  private final List<String> notes;

  public ProcessScan(Path root, List<String> notes) {
    this.root = root;
    this.proc = new Procfs(root);
    this.notes = notes;
    for (long pid : proc.numbers("")) {
      proc.status(pid + "", "PPid")
          .map(Longs::tryParse)
          .ifPresent(parent -> parents.put(pid, parent));
    }
  }

  /**
   * Describes the named processes and those that use a GPU or belong to a job, with their ancestors
   * and descendants, but not this program.
   */
  public List<ObservedProcess> describeJobs(Set<Long> named, Duration sample) {
    Set<Long> seeds = new HashSet<>(named);
    for (long pid : parents.keySet()) {
      readOnce(pid);
      if (!requireNonNull(devices.get(pid)).isEmpty()
          || JobVariables.localRank(requireNonNull(environments.get(pid))).isPresent()
          || job(pid).isPresent()) {
        seeds.add(pid);
      }
    }
    seeds.removeIf(pid -> pid == self || !parents.containsKey(pid));
    Set<Long> wanted = withDescendants(seeds);
    seeds.forEach(pid -> wanted.addAll(lineage(pid)));
    return describeAll(wanted, seeds, sample);
  }

  /** Returns those of the processes that exist, and their descendants other than this program. */
  public Set<Long> withDescendants(Set<Long> pids) {
    return parents.keySet().stream()
        .filter(pid -> !Collections.disjoint(lineage(pid), pids) && !lineage(pid).contains(self))
        .collect(toCollection(TreeSet::new));
  }

  private void readOnce(long pid) {
    environments.computeIfAbsent(pid, this::environment);
    devices.computeIfAbsent(pid, this::devices);
  }

  /** Describes the wanted processes. Memory is slow to read, so it is read for the seeds only. */
  public List<ObservedProcess> describeAll(Set<Long> wanted, Set<Long> seeds, Duration sample) {
    wanted.forEach(this::readOnce);
    ThreadSample threads = new ThreadSample(proc, wanted, sample);
    List<ObservedProcess> found = new ArrayList<>();
    List<Long> gone = new ArrayList<>();
    for (long pid : wanted) {
      List<ObservedThreads> own = threads.of(pid);
      if (!own.isEmpty()) {
        found.add(describe(pid, own, seeds.contains(pid)));
      } else if (seeds.contains(pid)) {
        gone.add(pid);
      }
    }
    note(gone, "ended while they were being read");
    note(
        Sets.intersection(unreadable, seeds),
        "may not be read by this user, so their environment, device files and memory are unknown");
    if (!Sets.difference(unreadable, wanted).isEmpty()) {
      notes.add(
          "Other users' processes were seen only if the driver lists them or they are in a Slurm"
              + " job.");
    }
    return found;
  }

  private void note(Collection<Long> pids, String what) {
    if (!pids.isEmpty()) {
      String named = Joiner.on(", ").join(Iterables.limit(pids, MAX_NAMED));
      notes.add(
          "The processes " + named + (pids.size() > MAX_NAMED ? " and more " : " ") + what + ".");
    }
  }

  /** Returns a process and its ancestors. */
  private Set<Long> lineage(long pid) {
    Set<Long> lineage = new HashSet<>();
    Long at = pid;
    while (at != null && parents.containsKey(at) && lineage.add(at)) {
      at = parents.get(at);
    }
    return lineage;
  }

  private ObservedProcess describe(long pid, List<ObservedThreads> threads, boolean withMemory) {
    // A process that has closed a device file during the sample was only querying the driver.
    List<String> stillOpen =
        devices(pid).stream().filter(devices.getOrDefault(pid, List.of())::contains).toList();
    return new ObservedProcess(
        pid,
        parents.getOrDefault(pid, 0L),
        proc.status(pid + "", "Name").orElse(""),
        job(pid),
        Optional.ofNullable(Cgroups.allowedCpus(new DiskTree(root), pid)),
        environments.getOrDefault(pid, Map.of()),
        stillOpen,
        threads,
        withMemory
            ? NumaMaps.privateBytes(root.resolve("proc/" + pid + "/numa_maps"))
            : Optional.empty());
  }

  /** Returns a process's Slurm job, from its cgroup or else from its environment. */
  private static Optional<String> find(Pattern form, String text) {
    return form.matcher(text).results().findFirst().map(found -> found.group(1));
  }

  private Map<String, String> findStepDaemons() {
    Map<String, String> jobs = new HashMap<>();
    for (long pid : parents.keySet()) {
      if (proc.status(pid + "", "Name").orElse("").startsWith("slurmstepd")) {
        Optional<String> job = find(STEP_DAEMON, proc.text(pid + "/cmdline").orElse(""));
        find(UNIQUE_ID, proc.text(pid + "/cgroup").orElse(""))
            .ifPresent(id -> job.ifPresent(number -> jobs.put(id, number)));
      }
    }
    return jobs;
  }

  private Optional<String> job(long pid) {
    String cgroup = proc.text(pid + "/cgroup").orElse("");
    return find(JOB, cgroup)
        .or(() -> find(UNIQUE_ID, cgroup).map(id -> jobsByUniqueId.get().get(id)))
        .or(() -> Optional.ofNullable(environments.getOrDefault(pid, Map.of()).get("SLURM_JOB_ID")))
        .filter(id -> !id.isEmpty());
  }

  private Map<String, String> environment(long pid) {
    Map<String, String> kept = new TreeMap<>();
    for (String entry : Splitter.on('\0').split(proc.text(pid + "/environ").orElse(""))) {
      int equals = entry.indexOf('=');
      if (equals > 0 && JobVariables.isKept(entry.substring(0, equals))) {
        kept.put(entry.substring(0, equals), entry.substring(equals + 1));
      }
    }
    return kept;
  }

  private List<String> devices(long pid) {
    Path folder = root.resolve("proc/" + pid + "/fd");
    if (Files.exists(folder) && !Files.isReadable(folder)) {
      unreadable.add(pid);
    }
    return proc.numbers(pid + "/fd").stream()
        .flatMap(fd -> proc.link(pid + "/fd/" + fd).stream())
        .filter(GPU_FILE.asMatchPredicate())
        .distinct()
        .sorted()
        .toList();
  }
}
