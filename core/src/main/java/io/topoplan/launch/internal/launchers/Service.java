package io.topoplan.launch.internal.launchers;

import static io.topoplan.input.UsageException.checkUsage;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.dataformat.yaml.YAMLGenerator;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Lists;
import com.google.common.escape.Escaper;
import com.google.common.escape.Escapers;
import io.topoplan.launch.internal.binding.JobBinding;
import io.topoplan.launch.internal.binding.RankBinding;
import io.topoplan.launch.internal.env.RuntimeGpu;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * A job as a long-running service: one command that has all its ranks' GPUs and cores, and starts
 * its own workers.
 */
public final class Service {
  private static final String NO_COMMAND =
      "echo 'give this service its command with topoplan plan --command, or systemctl edit' >&2;"
          + " exit 78";

  private final JobBinding job;
  private final RankBinding rank;
  private final DeviceAccess access;
  private final String name;

  public Service(JobBinding ofRanks, Plan plan) {
    checkUsage(
        ofRanks.hosts.size() == 1,
        "a service runs on one host, and this plan has %s",
        ofRanks.hosts.size());
    checkUsage(
        plan.ranks().size() == 1 || plan.ranks().get(0).migInstance().isEmpty(),
        "one command can use only one MIG instance; plan a job for each");
    Rank all =
        plan.ranks().get(0).toBuilder()
            .gpus(ofAll(plan, Rank::gpus))
            .gpuUuids(List.of())
            .cpus(
                ofRanks.ranks.stream().allMatch(each -> each.cpus().isPresent())
                    ? CpuSet.unionOf(Lists.transform(ofRanks.ranks, RankBinding::requireCpus))
                    : null)
            .numaNodes(ofAll(plan, Rank::numaNodes))
            .nics(ofAll(plan, Rank::nics))
            .build();
    this.job =
        new JobBinding(
            host -> ofRanks.topology, plan.withRanks(List.of(all)).build(), ofRanks.options);
    this.rank = job.ranks.get(0);
    this.access = new DeviceAccess(job, rank);
    this.name = job.options.name();
  }

  private static <T> List<T> ofAll(Plan plan, Function<Rank, List<T>> part) {
    return plan.ranks().stream().flatMap(rank -> part.apply(rank).stream()).distinct().toList();
  }

  private Map<String, String> environment(List<GpuId> reachable) {
    Map<String, String> variables = job.gpus.variablesByNumber(rank, reachable, /* forHip= */ true);
    variables.putAll(rank.defaults());
    return variables;
  }

  /** Returns a Compose file. */
  public static String compose(List<Service> services) {
    Map<String, Object> byName = new LinkedHashMap<>();
    for (Service service : services) {
      checkUsage(
          byName.put(service.name, service.container()) == null,
          "two services are called %s",
          service.name);
    }
    try {
      return "# Written by topoplan. Put images, commands, ports and volumes in"
          + " compose.override.yaml, where a new plan leaves them.\n"
          + YAMLMapper.builder()
              .disable(
                  YAMLGenerator.Feature.WRITE_DOC_START_MARKER, YAMLGenerator.Feature.SPLIT_LINES)
              .build()
              .writeValueAsString(Map.of("services", byName));
    } catch (JsonProcessingException e) {
      throw new IllegalStateException(e);
    }
  }

  private Map<String, Object> container() {
    checkUsage(!rank.memoryIsStrict(), "Compose cannot bind memory; use --format systemd-unit");
    Map<String, Object> service = new LinkedHashMap<>();
    // No registry can have a name under .invalid, so nobody's image is pulled by mistake.
    service.put(
        "image",
        job.options
            .image()
            .orElse("name-an-image.invalid/" + Ascii.toLowerCase(name))
            .replace("$", "$$"));
    job.options.command().ifPresent(command -> service.put("command", command.replace("$", "$$")));
    service.put("restart", "unless-stopped");
    rank.cpus().ifPresent(cpus -> service.put("cpuset", cpus.toString()));
    // Workers talk through shared memory, of which Docker gives 64 MB.
    service.put("shm_size", "16gb");
    service.put("environment", environment(access.reachableInContainer()));
    if (!access.containerFiles().isEmpty()) {
      service.put("devices", Lists.transform(access.containerFiles(), file -> file + ":" + file));
    }
    if (access.namesRdmaPorts()) {
      service.put("ulimits", Map.of("memlock", -1));
    }
    if (!access.toolkitNames().isEmpty()) {
      Object gpus =
          ImmutableMap.of(
              "driver",
              "nvidia",
              "device_ids",
              access.toolkitNames(),
              "capabilities",
              List.of("gpu"));
      service.put(
          "deploy", Map.of("resources", Map.of("reservations", Map.of("devices", List.of(gpus)))));
    }
    return service;
  }

  /** Returns a systemd unit. */
  public String unit() {
    List<String> lines =
        Lists.newArrayList(
            "# Written by topoplan. Set User= and the rest with `systemctl edit "
                + name
                + "`, where a new plan leaves them.",
            "[Unit]",
            "Description="
                + name
                + (rank.gpus().isEmpty() ? "" : " on " + DeviceNumbers.gpus(rank.gpus())),
            "After=network.target"
                + (job.gpus.vendor == Vendor.NVIDIA ? " nvidia-persistenced.service" : ""),
            "",
            "[Service]");
    // A number passes to another card when one is lost or moved.
    for (RuntimeGpu device : rank.visible()) {
      job.gpus
          .uuid(device.gpu())
          .ifPresent(
              uuid ->
                  lines.add(
                      "ExecStartPre="
                          + inShell(
                              "nvidia-smi -L | grep -q '^GPU "
                                  + device.ordinal(rank.node(), access.reachableInUnit())
                                  + ":.*"
                                  + uuid
                                  + "' || { echo the GPUs have changed, so plan again >&2; exit 1;"
                                  + " }")));
    }
    Collections.addAll(
        lines,
        "ExecStart=" + inShell(job.options.command().orElse(NO_COMMAND)),
        "Restart=on-failure",
        "RestartPreventExitStatus=78");
    environment(access.reachableInUnit())
        .forEach((variable, value) -> lines.add("Environment=" + variable + "=" + value));
    rank.cpus()
        .ifPresent(cpus -> Collections.addAll(lines, "CPUAffinity=" + cpus, "AllowedCPUs=" + cpus));
    if (!rank.memoryNodes().isEmpty()) {
      Collections.addAll(
          lines,
          "NUMAPolicy=" + (rank.memoryIsStrict() ? "bind" : "preferred"),
          "NUMAMask=" + DeviceNumbers.list(rank.memoryNodes()));
    }
    lines.addAll(access.unitProperties());
    if (access.namesRdmaPorts()) {
      lines.add("LimitMEMLOCK=infinity");
    }
    Collections.addAll(lines, "", "[Install]", "WantedBy=multi-user.target", "");
    return String.join("\n", lines);
  }

  /** Returns a command line of systemd's that gives the shell a text unchanged. */
  private static String inShell(String text) {
    Escaper systemd =
        Escapers.builder()
            .addEscape('\\', "\\\\")
            .addEscape('"', "\\\"")
            .addEscape('$', "$$")
            .addEscape('%', "%%")
            .addEscape('\n', "\\n")
            .addEscape('\r', "\\r")
            .build();
    return "/bin/sh -c \"" + systemd.escape(text) + "\"";
  }
}
