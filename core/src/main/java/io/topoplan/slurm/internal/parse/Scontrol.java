package io.topoplan.slurm.internal.parse;

import static com.google.common.collect.ImmutableSet.toImmutableSet;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.base.Strings;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.UsageException;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.input.internal.Text;
import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.RangeList;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmThreads;
import io.topoplan.slurm.SocketLayout;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Parses {@code scontrol -d show job} and {@code scontrol show node}, with or without -o. */
public final class Scontrol {
  /**
   * What a job has on some hosts.
   *
   * @param threads in Slurm's numbering
   * @param gpus by their position in gres.conf
   * @param type the type of its first GPU
   * @param gpuPerTask the option that gives each task a GPU to itself
   */
  public record JobResources(
      String job,
      String hosts,
      SlurmThreads threads,
      Set<Integer> gpus,
      Optional<String> type,
      Optional<String> gpuPerTask,
      SourceLine line) {}

  /** A node's layout, as the controller has it. */
  public record Node(String name, SocketLayout layout, SourceLine line) {}

  private static final Pattern RUNNING = Pattern.compile("(?i)\\bJobState=RUNNING\\b");
  private static final Pattern CPU_IDS = Pattern.compile("(?i)CPU_IDs=");
  private static final Pattern HAS_GPUS = Pattern.compile("(?i)\\bJOB_GRES=\\S*gpu");
  private static final Pattern ALLOCATION =
      Pattern.compile(
          "(?i)\\bNodes=(\\S++)\\s++CPU_IDs=(\\S*+)\\s++Mem=\\S++(?:\\s++GRES(?:_IDX)?=(\\S*+))?");
  private static final Pattern GPUS =
      Pattern.compile("(?i)(?:^|,)(?:gres[:/])?gpu\\b[^(,]*+\\(IDX:([\\d,-]++)\\)");
  private static final Pattern TYPE = Pattern.compile("(?i)gpu:([^:(,]++):\\d");
  private static final Pattern PER_TASK =
      Pattern.compile("(?i)TresPerTask=(?:\\S{0,80},)?gres[:/]gpu(?::[\\w.-]{1,64})?[:=]1\\b");
  private static final Pattern SHARING =
      Pattern.compile("(?i)TresBind=\\S{0,80}none|allow-task-sharing|GresAllowTaskSharing=Yes");

  public final List<JobResources> allocations = new ArrayList<>();
  public final List<Node> nodes = new ArrayList<>();
  public int jobs;

  /** The jobs read so far. Output from several times or hosts repeats a job, which counts once. */
  private final Set<String> jobIds = new HashSet<>();

  private final Set<List<String>> seen = new HashSet<>();

  public void read(Source source) throws InputException {
    Text text = Text.of(source);
    if (!ScontrolRecord.forEach(text, this::add)
        && !text.content().contains("No jobs in the system")) {
      throw new InputException(
          source.name(),
          1,
          "is not the text that `scontrol -d show job` prints: no line starts with JobId=");
    }
  }

  public Optional<SocketLayout> layoutOf(String host) {
    return nodes.stream().filter(node -> node.name().equals(host)).map(Node::layout).findFirst();
  }

  private void add(ScontrolRecord record) throws InputException {
    if (!record.isJob) {
      nodes.add(node(record));
    } else {
      jobs += jobIds.add(record.id) ? 1 : 0;
      addAllocations(record);
    }
  }

  private void addAllocations(ScontrolRecord job) throws InputException {
    List<MatchResult> found = job.inFields(ALLOCATION).results().toList();
    List<MatchResult> keys = job.inFields(CPU_IDS).results().toList();
    if (keys.isEmpty() && job.inFields(RUNNING).find()) {
      throw job.error(
          0, "job " + job.id + " is running but has no CPU_IDs; give scontrol the option -d");
    }
    boolean hasGpus = job.inFields(HAS_GPUS).find();
    for (int i = 0; i < keys.size(); i++) {
      int key = keys.get(i).start();
      if (i == found.size()
          || key < found.get(i).start()
          || (hasGpus && found.get(i).group(3) == null)) {
        throw job.error(
            key,
            "expected Nodes=, CPU_IDs=, Mem= and GRES= for job %s; the line is damaged"
                .formatted(job.id));
      }
    }
    String options = job.lastFields();
    Optional<String> gpuPerTask =
        PER_TASK
            .matcher(options)
            .results()
            .findFirst()
            .map(MatchResult::group)
            .filter(option -> !SHARING.matcher(options).find());
    for (MatchResult each : found) {
      try {
        JobResources allocation = allocation(job, each, gpuPerTask);
        if (seen.add(List.of(job.id, each.group()))) {
          allocations.add(allocation);
        }
      } catch (UsageException e) {
        throw job.error(each.start(), String.valueOf(e.getMessage()));
      }
    }
  }

  private static JobResources allocation(
      ScontrolRecord job, MatchResult found, Optional<String> gpuPerTask) {
    HostList.expand(found.group(1)); // Throws if the list is malformed.
    String gres = Strings.nullToEmpty(found.group(3));
    return new JobResources(
        job.id,
        found.group(1),
        new SlurmThreads(CpuSet.parse(found.group(2))),
        gpuIndexes(gres),
        TYPE.matcher(gres).results().findFirst().map(type -> Ascii.toLowerCase(type.group(1))),
        gpuPerTask,
        job.quote(found.start(), Ascii.truncate(found.group(), 200, "...")));
  }

  private static Set<Integer> gpuIndexes(String gres) {
    String list = GPUS.matcher(gres).results().map(each -> each.group(1)).collect(joining(","));
    return RangeList.parse(list).stream().boxed().collect(toImmutableSet());
  }

  private static Node node(ScontrolRecord node) throws InputException {
    String counts =
        Stream.of("Sockets", "CoresPerSocket", "ThreadsPerCore")
            .map(key -> node.inFields(Pattern.compile("(?i)\\b" + key + "=(\\d{1,5})\\b")))
            .map(count -> count.find() ? count.group(1) : "?")
            .collect(joining("x"));
    try {
      SocketLayout layout = SocketLayout.parse(counts);
      return new Node(node.id, layout, node.quote(0, "has the layout " + layout));
    } catch (UsageException e) {
      throw node.error(
          0, "the node " + node.id + " lacks a valid Sockets, CoresPerSocket or ThreadsPerCore");
    }
  }
}
