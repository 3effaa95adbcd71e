package io.topoplan.slurm.internal.parse;

import static com.google.common.collect.ImmutableSet.toImmutableSet;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Strings;
import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import com.google.common.primitives.Bytes;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.UsageException;
import io.topoplan.input.internal.Decompression;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.input.internal.Text;
import io.topoplan.internal.Limits;
import io.topoplan.model.CpuSet;
import io.topoplan.model.internal.RangeList;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SocketLayout;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Parses {@code scontrol -d show job} and {@code scontrol show node}, with or without -o, or as
 * JSON.
 */
public final class Scontrol {
  /**
   * What a job has on some hosts.
   *
   * @param cpus in Slurm's numbering of threads or, with {@code countsCores}, of cores
   * @param gpus by their position in gres.conf
   * @param type the type of its first GPU
   * @param gpuPerTask the option that gives each task a GPU to itself
   */
  public record JobResources(
      String job,
      String hosts,
      CpuSet cpus,
      boolean countsCores,
      Set<Integer> gpus,
      Optional<String> type,
      Optional<String> gpuPerTask,
      SourceLine line) {}

  /** A node's layout, as the controller has it, and why it is drained or down if it is. */
  public record Node(
      String name, SocketLayout layout, Optional<SourceLine> outOfService, SourceLine line) {}

  /** Text is parsed in pieces of about this many characters, so that none is too large. */
  private static final int PIECE = 2 << 20;

  private static final Pattern STATE = Pattern.compile("(?i)\\bState=(\\S++)");
  private static final Pattern REASON = Pattern.compile("(?i)\\sReason=(.{0,200})");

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
  public final Map<String, Node> nodes = new LinkedHashMap<>();
  public int jobs;

  /** The jobs read so far. Output from several times or hosts repeats a job, which counts once. */
  private final Set<String> jobIds = new HashSet<>();

  private final Set<String> seen = new HashSet<>();

  private final Interner<Set<Integer>> gpuSets = Interners.newStrongInterner();

  /** Reads a stream, which may be compressed, to its end. */
  public void read(String name, InputStream stream) throws InputException {
    try {
      InputStream bytes = Decompression.open(stream);
      bytes.mark(256);
      boolean isJson =
          new String(bytes.readNBytes(256), StandardCharsets.UTF_8)
              .matches("(?s)\\W*\\{\\s*\"(?!log\").*");
      bytes.reset();
      if (isJson) {
        ScontrolJson.read(this, name, bytes);
      } else if (!readText(name, bytes)) {
        throw new InputException(
            name,
            1,
            "is not what `scontrol -d show job` or `scontrol show node` prints: no line starts with"
                + " JobId= or NodeName=");
      }
    } catch (IOException e) {
      throw new InputException(name, e);
    }
  }

  /** Reads piece after piece, each of whole records, and returns whether any was scontrol's. */
  private boolean readText(String name, InputStream stream) throws IOException, InputException {
    boolean found = false;
    int linesBefore = 0;
    byte[] rest = {};
    for (boolean last = false; !last; ) {
      byte[] more = stream.readNBytes(PIECE);
      last = more.length < PIECE;
      byte[] piece = Bytes.concat(rest, more);
      String latin = new String(piece, StandardCharsets.ISO_8859_1);
      int end = last ? piece.length : startOfLastRecord(latin);
      if (piece.length - end > Limits.SOURCE_BYTES) {
        throw new InputException(
            name,
            linesBefore + 1,
            "has no new job or node within " + (Limits.SOURCE_BYTES >> 20) + " MiB");
      }
      if (end > 0 || last) {
        Text text = Text.of(Source.read(name, new ByteArrayInputStream(piece, 0, end)));
        found |=
            ScontrolRecord.forEach(text, linesBefore, this::add)
                || text.content().contains("No jobs in the system");
      }
      linesBefore += CharMatcher.is('\n').countIn(latin.substring(0, end));
      rest = Arrays.copyOfRange(piece, end, piece.length);
    }
    return found;
  }

  /**
   * Prefers one after a blank line, since a user's text can hold a line that looks like a start.
   */
  private static int startOfLastRecord(String text) {
    int afterBlank = Math.max(text.lastIndexOf("\n\nJobId="), text.lastIndexOf("\n\nNodeName="));
    int head = Math.max(text.lastIndexOf("JobId="), text.lastIndexOf("NodeName="));
    return afterBlank >= 0 ? afterBlank + 2 : text.lastIndexOf('\n', head) + 1;
  }

  public Optional<SocketLayout> layoutOf(String host) {
    return Optional.ofNullable(nodes.get(host)).map(Node::layout);
  }

  void countJob(String id) {
    jobs += jobIds.add(id) ? 1 : 0;
  }

  void addNode(
      String name,
      SocketLayout layout,
      String state,
      String reason,
      Function<String, SourceLine> quoter) {
    boolean out =
        state.matches(
            "(?i).*(DRAIN|(?<!POWER_|POWERED_|POWERING_)DOWN|FAIL|INVAL|NOT_RESPONDING|\\*).*");
    Optional<SourceLine> why =
        out
            ? Optional.of(quoter.apply("is out of service: " + (reason.isEmpty() ? state : reason)))
            : Optional.empty();
    nodes.put(name, new Node(name, layout, why, quoter.apply("has the layout " + layout)));
  }

  void addAllocation(
      String job,
      String hosts,
      CpuSet cpus,
      boolean countsCores,
      String gres,
      Optional<String> gpuPerTask,
      SourceLine line) {
    HostList.expand(hosts); // Throws if the list is malformed.
    Optional<String> type =
        TYPE.matcher(gres)
            .results()
            .findFirst()
            .map(found -> Ascii.toLowerCase(found.group(1)).intern());
    if (seen.add(job + " " + hosts)) {
      allocations.add(
          new JobResources(
              job,
              hosts,
              cpus,
              countsCores,
              gpuSets.intern(gpuIndexes(gres)),
              type,
              gpuPerTask,
              line));
    }
  }

  static Optional<String> gpuPerTask(String options) {
    return PER_TASK
        .matcher(options)
        .results()
        .findFirst()
        .map(MatchResult::group)
        .filter(option -> !SHARING.matcher(options).find());
  }

  private void add(ScontrolRecord record) throws InputException {
    if (!record.isJob) {
      addNode(record);
    } else {
      countJob(record.id);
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
    for (MatchResult each : found) {
      try {
        SourceLine quote = job.quote(each.start(), Ascii.truncate(each.group(), 200, "..."));
        addAllocation(
            job.id,
            each.group(1),
            CpuSet.parse(each.group(2)),
            false,
            Strings.nullToEmpty(each.group(3)),
            gpuPerTask(job.lastFields()),
            quote);
      } catch (UsageException e) {
        throw job.error(each.start(), String.valueOf(e.getMessage()));
      }
    }
  }

  private static Set<Integer> gpuIndexes(String gres) {
    String list = GPUS.matcher(gres).results().map(each -> each.group(1)).collect(joining(","));
    return RangeList.parse(list).stream().boxed().collect(toImmutableSet());
  }

  private void addNode(ScontrolRecord node) throws InputException {
    String counts =
        Stream.of("Sockets", "CoresPerSocket", "ThreadsPerCore")
            .map(key -> node.inFields(Pattern.compile("(?i)\\b" + key + "=(\\d{1,5})\\b")))
            .map(count -> count.find() ? count.group(1) : "?")
            .collect(joining("x"));
    try {
      Matcher state = node.inFields(STATE);
      Matcher reason = node.inFields(REASON);
      addNode(
          node.id,
          SocketLayout.parse(counts),
          state.find() ? state.group(1) : "",
          reason.find() ? reason.group(1).strip() : "",
          text -> node.quote(0, text));
    } catch (UsageException e) {
      throw node.error(
          0, "the node " + node.id + " lacks a valid Sockets, CoresPerSocket or ThreadsPerCore");
    }
  }
}
