package io.topoplan.launch.internal.shell;

import com.google.common.base.Strings;
import io.topoplan.launch.internal.binding.JobBinding;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Shell lines about a job's hosts, which stay short however many there are. */
public final class HostsScript {
  private static final Pattern NUMBERED = Pattern.compile("(.*\\D)(\\d{1,9})");

  private static final String EXPAND =
      """
      # Prints the host of each rank. A line is a host and its ranks, or a prefix, ranks, and a range of numbers.
      topoplan_hosts() {
        awk '{
          for (number = $3 + 0; number <= $4 + 0; number++)
            for (rank = 0; rank < (NF > 1 ? $2 : 1); rank++) print $1 (NF > 2 ? sprintf("%0" length($3) "d", number) : "")
        }' <<'TOPOPLAN+END'
      """;

  private HostsScript() {}

  /** Returns the definition of {@code topoplan_hosts}. */
  public static String function(JobBinding job) {
    List<Map.Entry<String, Integer>> runs = new ArrayList<>();
    for (int first = 0, end = 0; first < job.ranks.size(); first = end) {
      String host = job.ranks.get(first).host();
      while (end < job.ranks.size() && job.ranks.get(end).host().equals(host)) {
        end++;
      }
      runs.add(Map.entry(host, end - first));
    }
    StringBuilder lines = new StringBuilder(EXPAND);
    for (int first = 0, end; first < runs.size(); first = end) {
      int ranks = runs.get(first).getValue();
      Matcher name = NUMBERED.matcher(runs.get(first).getKey());
      end = first + 1;
      while (name.matches()
          && end < runs.size()
          && runs.get(end)
              .equals(Map.entry(name.group(1) + after(name.group(2), end - first), ranks))) {
        end++;
      }
      lines
          .append(
              end > first + 1
                  ? name.group(1)
                      + " "
                      + ranks
                      + " "
                      + name.group(2)
                      + " "
                      + after(name.group(2), end - first - 1)
                  : runs.get(first).getKey() + (ranks > 1 ? " " + ranks : ""))
          .append('\n');
    }
    // No host's name has a plus sign, so no line can end the text early.
    return lines + "TOPOPLAN+END\n}\n";
  }

  private static String after(String number, int steps) {
    return Strings.padStart(String.valueOf(Long.parseLong(number) + steps), number.length(), '0');
  }

  /**
   * Returns lines that set {@code $topoplan_host} to this host's name as the plan would spell it.
   */
  public static String findOwnName(JobBinding job) {
    boolean hasDomains = job.hosts.keySet().stream().anyMatch(host -> host.contains("."));
    return "read -r topoplan_host </proc/sys/kernel/hostname\n"
        + "topoplan_host=${SLURMD_NODENAME:-$topoplan_host}\n"
        + (hasDomains ? "" : "topoplan_host=${topoplan_host%%.*}\n");
  }

  /** Returns lines that say where {@code torch.distributed} meets, unless the user has. */
  public static String rendezvous(JobBinding job) {
    String first = job.hosts.size() == 1 ? "localhost" : job.ranks.get(0).host();
    String lookUp =
        """
        # Slurm's name for a host need not be its address.
        [ -z "${SLURM_JOB_ID:-}" ] || topoplan_first=$(scontrol show node %1$s 2>/dev/null | sed -n 's/.*NodeAddr=\\([^ ]*\\).*/\\1/p')
        """;
    return ("topoplan_first=\n"
            + (job.hosts.size() == 1 ? "" : lookUp)
            + "export MASTER_ADDR=\"${MASTER_ADDR:-${topoplan_first:-%1$s}}\""
            + " MASTER_PORT=\"${MASTER_PORT:-$((29500 + ${SLURM_JOB_ID:-0} %% 3000))}\"\n")
        .formatted(first);
  }
}
