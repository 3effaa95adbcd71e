package io.topoplan.audit.internal.facts;

import com.google.common.base.Ascii;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.Spelling;
import io.topoplan.slurm.HostList;
import java.util.Collection;
import java.util.List;
import java.util.StringJoiner;

/** What a finding is about, such as rank 3 or host gpu01. */
public record Subject(Kind kind, String name) {
  private static final int MAX_LENGTH = 200;

  /** What a subject's name refers to. */
  public enum Kind {
    HOST,
    SWITCH,
    JOB,
    RANK,
    LOCAL_RANK,
    PID
  }

  public static Subject host(String name) {
    return new Subject(Kind.HOST, name);
  }

  public static Subject job(String id) {
    return new Subject(Kind.JOB, id);
  }

  public static Subject rank(int number) {
    return new Subject(Kind.RANK, String.valueOf(number));
  }

  public static List<Subject> hosts(List<String> names) {
    return names.stream().map(Subject::host).toList();
  }

  /** Lists subjects compactly, as in {@code ranks 0-2,4; host n1}. */
  public static String list(Collection<Subject> subjects) {
    StringJoiner text = new StringJoiner("; ");
    for (List<Subject> group : Groups.by(subjects.stream().distinct(), Subject::kind)) {
      String noun = Spelling.of(group.get(0).kind).replace('-', ' ');
      String names =
          HostList.collapse(group.stream().map(Subject::name).toList())
              .replaceFirst("^\\[(.*)]$", "$1");
      text.add(
          Plurals.count(group.size(), noun).replaceFirst("^\\d+ ", "")
              + " "
              + Ascii.truncate(names, MAX_LENGTH, "..."));
    }
    return text.toString();
  }
}
