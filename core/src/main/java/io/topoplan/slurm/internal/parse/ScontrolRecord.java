package io.topoplan.slurm.internal.parse;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.collect.Iterators;
import com.google.common.collect.Streams;
import io.topoplan.input.InputException;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.input.internal.Text;
import io.topoplan.input.internal.TextLine;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One job or node in scontrol's output, with Slurm's own fields separated from its user's text.
 *
 * <p>scontrol quotes nothing. A job's name, command line and comment may hold anything, line ends
 * included. But the fields come in a fixed order: the name, then the state and the allocation, then
 * the command, paths and comments, and last the TRES options.
 */
final class ScontrolRecord {
  private static final Pattern HEAD = Pattern.compile("(?i)\\W{0,20}(JobId|NodeName)=(\\S++)");

  /** The fields that follow a record's first line, unless the output was filtered, as by grep. */
  private static final Pattern SECOND_LINE =
      Pattern.compile("(?i)(?:^|\\s)(?:SLUID=|HetJobIdSet=|UserId=\\S*\\(\\d+\\)|CPUAlloc=\\d)");

  /** A record's first line, as Slurm prints it. */
  private static final Pattern WHOLE_HEAD =
      Pattern.compile(
          "(?i)JobId=\\d++ (?:\\w++=\\S*+ )*?JobName=|NodeName=\\S++ (?:Arch=\\S++"
              + " )?CoresPerSocket=");

  private static final Pattern NAME = Pattern.compile("(?i)\\sJobName=");
  private static final Pattern AFTER_NAME =
      Pattern.compile("(?i)\\sUserId=\\S*\\(\\d+\\)\\s+GroupId=");
  private static final Pattern FREE_TEXT =
      Pattern.compile(
          "(?i)(?:^|\\s)(?:Command|SubmitLine|WorkDir|(?:Admin|System)?Comment|Extra|Std(?:Err|In|Out))=");

  /** How far below its first line a record's second is looked for, past other output. */
  private static final int LOOK_AHEAD = 3;

  final boolean isJob;
  final String id;
  private final String source;

  private final StringBuilder text = new StringBuilder();
  private final List<Integer> lineNumbers = new ArrayList<>();
  private boolean unfiltered;
  private boolean inFreeText;
  private boolean isBatch;

  /** Whether the user's text may go on: the field that always follows it has not come yet. */
  private boolean textIsOpen;

  private ScontrolRecord(String source, Matcher head) {
    this.source = source;
    this.isJob = head.group(1).equalsIgnoreCase("JobId");
    this.id = head.group(2);
  }

  /** Takes one record at a time, so that the output of a large cluster need not be held twice. */
  interface Visitor {
    void visit(ScontrolRecord record) throws InputException;
  }

  /**
   * Visits each record of a text that comes after so many lines, and returns whether there was any.
   */
  static boolean forEach(Text text, int linesBefore, Visitor visitor) throws InputException {
    Iterator<TextLine> lines =
        Streams.stream(text.lines())
            .filter(line -> !line.text().isBlank())
            .map(line -> new TextLine(linesBefore + line.number(), line.host(), line.text()))
            .iterator();
    Deque<TextLine> ahead = new ArrayDeque<>();
    ScontrolRecord record = null;
    while (lines.hasNext() || !ahead.isEmpty()) {
      Iterators.addAll(ahead, Iterators.limit(lines, LOOK_AHEAD + 1 - ahead.size()));
      TextLine line = ahead.remove();
      Matcher head = HEAD.matcher(line.text());
      if (record == null ? head.lookingAt() : record.isEndedBy(line, head, ahead)) {
        if (record != null) {
          visitor.visit(record);
        }
        record = new ScontrolRecord(text.source(), head);
      }
      if (record != null) {
        record.add(line);
      }
    }
    if (record != null) {
      visitor.visit(record);
    }
    return record != null;
  }

  private void add(TextLine line) {
    unfiltered |= SECOND_LINE.matcher(line.text()).find();
    inFreeText |=
        FREE_TEXT.matcher(line.text()).find() || line.text().strip().startsWith("Reason=");
    isBatch |= line.text().contains("BatchFlag=1");
    for (Matcher field = FREE_TEXT.matcher(line.text()); field.find(); ) {
      String key = Ascii.toLowerCase(field.group());
      // WorkDir always follows the command line, and a batch job's StdErr follows its comments.
      textIsOpen =
          key.contains("submitline")
              || (isBatch && (key.contains("comment") || key.contains("extra")));
    }
    text.append(line.text()).append('\n');
    lineNumbers.add(line.number());
  }

  /** Returns whether a line starts the next record, and is not part of this job's free text. */
  private boolean isEndedBy(TextLine line, Matcher head, Collection<TextLine> ahead) {
    if (head.lookingAt() && !inFreeText) {
      return true;
    }
    Matcher whole = WHOLE_HEAD.matcher(line.text());
    if (!whole.find() || FREE_TEXT.matcher(line.text()).region(0, whole.start()).find()) {
      return false;
    }
    boolean afterBlank = line.number() > lineNumbers.get(lineNumbers.size() - 1) + 1;
    if (textIsOpen && !afterBlank && unfiltered) {
      return false;
    }
    Stream<TextLine> own = ahead.stream().takeWhile(next -> !HEAD.matcher(next.text()).lookingAt());
    boolean followed =
        Stream.concat(Stream.of(line), own)
            .anyMatch(each -> SECOND_LINE.matcher(each.text()).find());
    // Another program's output may have run into the start of the line.
    return (followed || (!unfiltered && head.lookingAt())) && head.find(whole.start());
  }

  /** Returns a matcher over Slurm's fields between the job's name and its command. */
  Matcher inFields(Pattern pattern) {
    int start = 0;
    Matcher name = NAME.matcher(text).region(0, text.indexOf("\n"));
    if (name.find()) {
      Matcher next = AFTER_NAME.matcher(text);
      start = next.find(name.end()) ? next.start() : endOfValue(name.end());
    }
    Matcher free = FREE_TEXT.matcher(text);
    return pattern.matcher(text).region(start, free.find(start) ? free.start() : text.length());
  }

  /** Returns Slurm's fields after the last of the user's texts. */
  String lastFields() {
    int end = 0;
    for (Matcher free = FREE_TEXT.matcher(text); free.find(); ) {
      end = free.end();
    }
    return text.substring(end == 0 ? inFields(NAME).regionStart() : endOfValue(end));
  }

  /** Returns where a value ends: at the line's end or, with {@code -o}, after its first word. */
  private int endOfValue(int start) {
    String first = text.substring(0, text.indexOf("\n"));
    boolean oneLine = Ascii.toUpperCase(first).contains(" JOBSTATE=");
    return oneLine ? CharMatcher.whitespace().indexIn(text, start) : text.indexOf("\n", start);
  }

  /** Returns the number of the line that has this position of the text. */
  private int lineAt(int position) {
    return lineNumbers.get(CharMatcher.is('\n').countIn(text.subSequence(0, position)));
  }

  /** Quotes the line at a position, with the record's id in front of the text. */
  SourceLine quote(int position, String text) {
    return new SourceLine(
        source, lineAt(position), (isJob ? "JobId=" : "NodeName=") + id + " " + text);
  }

  InputException error(int position, String problem) {
    return new InputException(source, lineAt(position), problem);
  }
}
