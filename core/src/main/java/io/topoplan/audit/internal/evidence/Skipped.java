package io.topoplan.audit.internal.evidence;

import com.google.common.collect.MultimapBuilder;
import com.google.common.collect.SetMultimap;
import java.util.List;

/** The jobs and hosts that the evidence has, and that could not be judged in full. */
public final class Skipped {
  private final SetMultimap<String, Subject> byReason =
      MultimapBuilder.linkedHashKeys().linkedHashSetValues().build();

  /** The reason follows "because". */
  void job(String id, String reason) {
    byReason.put(reason, new Subject("job", id));
  }

  void hostWithoutSource(String host) {
    host(host, "no source describes the host; add a capture as a SOURCE, or in a --fleet folder");
  }

  void host(String host, String reason) {
    byReason.put(reason, new Subject("host", host.isEmpty() ? "?" : host));
  }

  public List<String> jobs() {
    return names("job");
  }

  public List<String> hosts() {
    return names("host");
  }

  private List<String> names(String noun) {
    return byReason.values().stream()
        .filter(each -> each.noun().equals(noun))
        .map(Subject::name)
        .distinct()
        .toList();
  }

  /** Returns a sentence for each reason. */
  List<String> sentences() {
    return byReason.asMap().entrySet().stream()
        .map(
            each -> "Skipped " + Subject.list(each.getValue()) + ", because " + each.getKey() + ".")
        .toList();
  }
}
