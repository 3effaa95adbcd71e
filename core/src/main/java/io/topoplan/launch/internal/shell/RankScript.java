package io.topoplan.launch.internal.shell;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.env.JobEnvironment;
import io.topoplan.launch.internal.env.RankVariables;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** The script that each rank runs to find its local rank and GPUs, and set its environment. */
public final class RankScript {
  private static final int NAMES_ON_A_LINE = 100;

  private RankScript() {}

  public static String wrapper(JobBinding job) {
    boolean alone = job.hosts.values().stream().allMatch(ranks -> ranks.size() == 1);
    return Sh.start(
            "Binds one rank to its CPUs and memory, sets its environment, and becomes its command.",
            "LAUNCHER ./THIS COMMAND...",
            1)
        + "# The innermost launcher wins.\n"
        + ("topoplan_rank=" + RankVariables.shellExpression(alone ? "0" : "") + "\n")
        + "[ -n \"$topoplan_rank\" ] || topoplan_fail 'no local rank; start this with srun, mpirun,"
        + " mpiexec or torchrun, or set LOCAL_RANK'\n"
        + start(job)
        + new GpuScript(job).yieldToSlurm()
        + choose(job, RankBinding::memoryOption)
        + BindingScript.checkAndBind();
  }

  /**
   * Returns the script for a launcher that binds the CPUs. Its first lines must set {@code
   * $topoplan_rank}.
   */
  public static EmbeddedScript checking(
      JobBinding job, String firstLines, Function<RankBinding, String> memoryOption) {
    return EmbeddedScript.of(
        "Each rank runs this. It checks that the binding took, and sets the environment.",
        firstLines + body(job, memoryOption) + BindingScript.verify());
  }

  /** Returns the same for a launcher that only starts the ranks. */
  public static EmbeddedScript binding(JobBinding job, String firstLines) {
    return EmbeddedScript.of(
        "Each rank runs this. It binds itself, and sets the environment.",
        firstLines + body(job, RankBinding::memoryOption) + BindingScript.checkAndBind());
  }

  /**
   * Returns {@link BindingScript#FUNCTIONS}, and lines that set the variables of local rank {@code
   * $topoplan_rank} or stop.
   */
  public static String body(JobBinding job, Function<RankBinding, String> memoryOption) {
    return start(job) + choose(job, memoryOption);
  }

  private static String start(JobBinding job) {
    return BindingScript.FUNCTIONS + BindingScript.FIND_TORCHRUN + new GpuScript(job).functions();
  }

  private static String choose(JobBinding job, Function<RankBinding, String> memoryOption) {
    GpuScript gpus = new GpuScript(job);
    Function<RankBinding, String> ofSlot =
        rank ->
            BindingScript.variables(rank.cpus(), memoryOption.apply(rank))
                + (job.seesOnlyItsOwn ? gpus.add(rank) : "")
                + Sh.exports(Map.of(), rank.defaults());
    Collection<List<String>> groups = job.identicalHosts();
    List<RankBinding> first = job.hosts.values().iterator().next();
    String lines =
        groups.size() > 1
            ? byHost(job, groups, ofSlot)
            : Sh.forEachRank(first, rank -> ofSlot.apply(rank) + device(rank), "topoplan_fail")
                + (job.seesOnlyItsOwn ? "" : gpus.add(first.get(0)));
    return lines + gpus.checkOrder() + gpus.export();
  }

  /**
   * Gives each host a line that lists its slots and GPUs by number. A mapping puts ranks in another
   * order on each host, and these few slots are all that its hosts need.
   */
  private static String byHost(
      JobBinding job, Collection<List<String>> groups, Function<RankBinding, String> ofSlot) {
    Map<String, Integer> slots = new LinkedHashMap<>();
    Map<String, Integer> gpus = new LinkedHashMap<>();
    StringBuilder hosts = new StringBuilder("case $topoplan_host in\n");
    for (List<String> group : groups) {
      List<RankBinding> ranks = job.ranksOn(group.get(0));
      List<String> shared =
          job.seesOnlyItsOwn
              ? List.of()
              : new GpuScript(job).addEach(ranks.get(0).node(), ranks.get(0).visible());
      String values =
          "topoplan_slots='%s' topoplan_own='%s' topoplan_gpus='%s'"
              .formatted(
                  numbers(Lists.transform(ranks, ofSlot::apply), slots),
                  String.join(" ", Lists.transform(ranks, RankBinding::ownOrdinals)),
                  numbers(shared, gpus));
      for (List<String> names : Lists.partition(group, NAMES_ON_A_LINE)) {
        hosts.append("  " + String.join("|", names) + ") " + values + " ;;\n");
      }
    }
    return HostsScript.findOwnName(job)
        + hosts
        + """
          *) topoplan_fail "the plan has no ranks on $topoplan_host" ;;
        esac
        # shellcheck disable=SC2086 # The lists are several words.
        {
          ! topoplan_nth "$topoplan_rank" $topoplan_own || export TOPOPLAN_DEVICE="$topoplan_has"
          topoplan_nth "$topoplan_rank" $topoplan_slots || topoplan_fail "local rank '$topoplan_rank' is beyond the plan of $topoplan_host"
        }
        """
        + cases("$topoplan_has", slots)
        + ("for topoplan_gpu in $topoplan_gpus; do\n"
            + cases("$topoplan_gpu", gpus).indent(2)
            + "done\n");
  }

  /** Returns the numbers of some texts, and gives the next to each that has none. */
  private static String numbers(List<String> texts, Map<String, Integer> known) {
    texts.forEach(text -> known.putIfAbsent(text, known.size()));
    return texts.stream().map(text -> String.valueOf(known.get(text))).collect(joining(" "));
  }

  private static String cases(String word, Map<String, Integer> texts) {
    return texts.entrySet().stream()
        .map(each -> "  " + each.getValue() + ")\n" + (each.getKey() + ";;").indent(4))
        .collect(joining("", "case " + word + " in\n", "esac\n"));
  }

  private static String device(RankBinding rank) {
    return rank.own().isEmpty()
        ? ""
        : Sh.exports(Map.of(JobEnvironment.DEVICE, rank.ownOrdinals()), Map.of());
  }

  /** Returns lines that set a rank's variables, except the GPU list, which depends on the job. */
  public static String exports(RankBinding rank) {
    return device(rank) + Sh.exports(Map.of(), rank.defaults());
  }
}
