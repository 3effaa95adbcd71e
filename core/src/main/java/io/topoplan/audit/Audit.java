package io.topoplan.audit;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Comparator.comparing;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Networks;
import io.topoplan.audit.internal.facts.PciListing;
import io.topoplan.audit.internal.join.EvidenceJoin;
import io.topoplan.audit.internal.join.Inputs;
import io.topoplan.audit.internal.rules.Fault;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.audit.internal.source.lspci.LspciReader;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.internal.Text;
import io.topoplan.json.internal.Observations;
import io.topoplan.json.internal.ObservationsCodec;
import io.topoplan.model.Cluster;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.plan.Plan;
import io.topoplan.read.UnreadableNode;
import io.topoplan.read.internal.source.FolderReader;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.SlurmVersion;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Finds what is wrong with a node, with Slurm's configuration or with a job. Add evidence, then
 * call {@link #run}:
 *
 * <pre>{@code
 * Audit audit = Audit.create().node(TopologyReader.read(Path.of("gpu01.tar.gz")));
 * try (InputStream log = Files.newInputStream(Path.of("job.log"))) {
 *   audit.ncclLog("job.log", log);
 * }
 * for (Finding finding : audit.silence("rank-unbound").run().findings()) {
 *   System.out.println(finding.rule() + ": " + finding.text());
 * }
 * }</pre>
 *
 * <p>Any evidence may be left out; the rules that need it are then reported as not checked. An
 * audit reads only what it is given, and changes nothing. This builder is not thread-safe.
 */
public final class Audit {
  private final Inputs inputs = new Inputs();
  private final Set<Rule> silenced = EnumSet.noneOf(Rule.class);
  private Set<Scope> scopes = EnumSet.allOf(Scope.class);

  private Audit() {}

  /** Starts an audit with all rules and no evidence. */
  public static Audit create() {
    return new Audit();
  }

  /** Returns the ids of all rules, the most serious first. */
  public static List<String> rules() {
    return Stream.of(Rule.values()).map(Rule::id).toList();
  }

  /**
   * Adds the node. If no host in the other evidence has its name, all of them are assumed to have
   * this hardware.
   */
  public Audit node(Topology node) {
    inputs.node = Optional.of(node);
    return this;
  }

  /** Adds an earlier reading of the same node, from when it was healthy. */
  public Audit baseline(Topology node) {
    inputs.baseline = Optional.of(node);
    return this;
  }

  /** Adds many nodes, which are checked one by one and compared with each other. */
  public Audit fleet(Cluster fleet) {
    inputs.fleet = Optional.of(fleet);
    return this;
  }

  /**
   * Adds the nodes of the fleet that could not be read. They are a finding whatever the {@link
   * #scopes}, since no rule has seen them.
   */
  public Audit unreadable(List<UnreadableNode> nodes) {
    nodes.forEach(node -> inputs.unreadable.put(node.host(), node.cause()));
    return this;
  }

  /**
   * Adds the processes from {@code Host.observe} or from a capture. Other sources add nothing.
   *
   * @throws InputException if the observations are damaged
   */
  public Audit observations(Source source) throws InputException {
    Optional<Source> document = FolderReader.observations(source);
    if (document.isPresent()) {
      Observations observations = ObservationsCodec.read(document.get());
      inputs.observations = Optional.of(observations);
      if (inputs.pci.isEmpty()) {
        Source lspci = Source.of("lspci", String.join("\n", observations.lspci()));
        inputs.pci = Optional.of(LspciReader.read(Text.of(lspci)));
      }
    }
    return this;
  }

  /** Narrows the observed processes to this one and its descendants. May be repeated. */
  public Audit process(long pid) {
    inputs.pids.add(pid);
    return this;
  }

  /** Narrows the observed processes, and scontrol's jobs, to this Slurm job. */
  public Audit job(String id) {
    checkUsage(!id.isBlank(), "the job's id is empty");
    inputs.job = Optional.of(id);
    return this;
  }

  /**
   * Adds a job's output, which may be compressed and of any size: NCCL's lines under {@code
   * NCCL_DEBUG=INFO}, the launcher's report of its bindings, and the tables of nccl-tests. The
   * stream is read to its end and left open.
   *
   * @throws InputException if it cannot be read
   */
  public Audit ncclLog(String name, InputStream stream) throws InputException {
    inputs.logs.read(name, stream);
    return this;
  }

  /**
   * Adds the output of {@code scontrol -d show job} or {@code scontrol show node}, as text or JSON.
   *
   * @throws InputException if it is neither
   */
  public Audit scontrol(Source source) throws InputException {
    return scontrol(source.name(), source.open());
  }

  /**
   * Adds the same from a stream of any size, which is read to its end and left open.
   *
   * @throws InputException if it is neither
   */
  public Audit scontrol(String name, InputStream stream) throws InputException {
    inputs.scontrol.read(name, stream);
    return this;
  }

  /**
   * Adds the output of {@code lspci -vvv}, run as root.
   *
   * @throws InputException if it lists no device
   */
  public Audit lspci(Source source) throws InputException {
    PciListing pci = LspciReader.read(Text.of(source));
    if (pci.devices().isEmpty()) {
      throw new InputException(
          source.name(), 1, "is not the output of `lspci -vvv`: no line starts with a PCI address");
    }
    inputs.pci = Optional.of(pci);
    return this;
  }

  /** Adds slurm.conf, or one of its parts. */
  public Audit slurmConf(ConfigFile file) {
    inputs.slurmConf.add(file);
    return this;
  }

  /** Adds gres.conf. */
  public Audit gresConf(ConfigFile file) {
    inputs.gresConf = Optional.of(file);
    return this;
  }

  /** Adds cgroup.conf. */
  public Audit cgroupConf(ConfigFile file) {
    inputs.cgroupConf = Optional.of(file);
    return this;
  }

  /**
   * Adds a network from {@code NetworkReader}: the fabric itself, or Slurm's description of it.
   * With one of each, the two are compared.
   *
   * @param name its file, for messages
   */
  public Audit network(String name, Network network) {
    boolean isFabric = network.cabling().isPresent();
    checkUsage(
        (isFabric ? inputs.fabric : inputs.topologyConf).isEmpty(),
        "an audit takes one fabric and one of Slurm's topologies, and %s is a second. The output of"
            + " several subnets can go in one file",
        name);
    if (isFabric) {
      inputs.fabric = Optional.of(network);
    } else {
      inputs.topologyConf = Optional.of(new Networks.Configured(name, network));
    }
    return this;
  }

  /** Sets the Slurm release that reads the files. By default, what 24.11 refuses is an error. */
  public Audit slurmVersion(SlurmVersion version) {
    inputs.version = Optional.of(version);
    return this;
  }

  /**
   * Adds a plan to compare with the observed ranks. If there are none, it is checked itself.
   * Several are of jobs that run side by side.
   */
  public Audit plan(Plan plan) {
    inputs.plans.add(plan);
    return this;
  }

  /** Runs only the rules of these scopes. */
  public Audit scopes(Set<Scope> scopes) {
    this.scopes = Set.copyOf(scopes);
    inputs.nodeAlone = this.scopes.equals(Set.of(Scope.NODE));
    return this;
  }

  /**
   * Leaves out a rule.
   *
   * @throws IllegalArgumentException if there is no such rule
   */
  public Audit silence(String rule) {
    silenced.add(Rule.withId(rule));
    return this;
  }

  /**
   * Runs the rules on the evidence.
   *
   * @throws InputException if no log has any NCCL output, a value in Slurm's files is malformed, or
   *     the process or job that was named is not in the evidence
   */
  public AuditReport run() throws InputException {
    Evidence evidence = EvidenceJoin.of(inputs);
    Map<Rule, Verdict> verdicts = new EnumMap<>(Rule.class);
    for (Rule rule : Rule.values()) {
      boolean forced = rule == Rule.NODE_UNREADABLE && !inputs.unreadable.isEmpty();
      if ((forced || scopes.contains(rule.scope)) && !silenced.contains(rule)) {
        verdicts.put(rule, rule.judge(evidence));
      }
    }
    NextSteps next = new NextSteps(verdicts, evidence);
    List<Finding> findings = new ArrayList<>();
    List<String> passed = new ArrayList<>();
    Map<String, String> notChecked = new LinkedHashMap<>();
    verdicts.forEach(
        (rule, verdict) -> {
          List<Fault> faults = verdict.faults();
          if (!faults.isEmpty()) {
            faults.forEach(fault -> findings.add(Finding.of(rule, fault, next.fix(fault))));
          } else if (verdict.isChecked()) {
            passed.add(rule.id());
          } else {
            notChecked.put(rule.id(), rule.needs);
          }
        });
    findings.sort(comparing(finding -> finding.level() == Level.NOTE));
    return AuditReport.of(
        findings,
        passed,
        notChecked,
        next.inputs(),
        silenced.stream().map(Rule::id).toList(),
        evidence);
  }
}
