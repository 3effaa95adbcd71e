package io.topoplan.audit.internal.evidence;

import static java.util.stream.Collectors.groupingBy;

import com.google.common.base.Ascii;
import io.topoplan.slurm.HostList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** Something that has a fault, such as rank 3 or host gpu01. */
public record Subject(String noun, String name) {
  private static final int MAX_LENGTH = 200;

  /** Returns them as a person would list them: {@code ranks 0-2,4}. */
  public static String list(Collection<Subject> subjects) {
    Map<String, List<String>> names =
        subjects.stream()
            .filter(each -> !each.name.isEmpty())
            .distinct()
            .collect(
                groupingBy(
                    Subject::noun,
                    LinkedHashMap::new,
                    Collectors.mapping(Subject::name, Collectors.toList())));
    StringJoiner text = new StringJoiner("; ");
    names.forEach(
        (noun, own) -> {
          String list = HostList.collapse(own);
          text.add(
              noun
                  + (own.size() == 1 ? " " : "s ")
                  + Ascii.truncate(list.replaceFirst("^\\[(.*)]$", "$1"), MAX_LENGTH, "..."));
        });
    return text.toString();
  }

  public static List<Subject> hosts(List<String> names) {
    return names.stream().map(name -> new Subject("host", name)).toList();
  }
}
