package io.topoplan.cli.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.topoplan.cli.io.ExitStatus;
import io.topoplan.cli.io.FleetReading;
import io.topoplan.cli.io.Terminal;
import io.topoplan.cli.option.ClusterOptions;
import io.topoplan.cli.option.NodeOptions;
import io.topoplan.cli.share.Occupancy;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.json.NetworkJson;
import io.topoplan.json.TopologyJson;
import io.topoplan.model.Cluster;
import io.topoplan.model.GpuId;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostNames;
import io.topoplan.model.internal.network.HostJoin;
import io.topoplan.render.Pictures;
import io.topoplan.render.text.FleetSummary;
import io.topoplan.slurm.HostList;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code topoplan show}. */
@Command(
    description =
        "Describe a node: what is linked to what, what is near each GPU, what is unknown. With"
            + " --switches, describe the network.",
    sortOptions = false,
    abbreviateSynopsis = true,
    footerHeading = "%nExamples:%n",
    footer = {
      "  topoplan show",
      "  nvidia-smi topo -m | topoplan show -",
      "  topoplan show topo.txt lscpu.txt --format json",
      "  topoplan show gpu01.tar.gz --format html > gpu01.html",
      "  topoplan show --fleet captures/",
      "  ibnetdiscover | topoplan show --switches - --format svg > fabric.svg"
    })
public final class ShowCommand implements Callable<Integer> {
  public enum Format {
    TEXT,
    JSON,
    MATRIX,
    DOT,
    SVG,
    HTML
  }

  @Mixin NodeOptions nodes;

  @Option(
      names = "--switches",
      paramLabel = "FILE",
      description =
          "The network: "
              + ClusterOptions.FORMS
              + " A SOURCE or --fleet then only supplies the names of hosts and NICs.")
  @Nullable String switches;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description =
          "text (default), json, matrix, dot, svg or html. For a fleet, text or json; for a"
              + " network, also svg or html.")
  Format format = Format.TEXT;

  private final Terminal terminal;

  public ShowCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Override
  public Integer call() throws InputException, IOException {
    if (switches != null) {
      showNetwork(terminal.readNetwork(switches));
      return ExitStatus.DONE;
    }
    if (nodes.fleetAlone().isPresent()) {
      showFleet(nodes.fleetAlone().get());
      return ExitStatus.DONE;
    }
    Topology topology = nodes.sources.read(terminal);
    if (format == Format.MATRIX || format == Format.DOT || format == Format.SVG) {
      terminal.warnOf(topology);
    }
    switch (format) {
      case TEXT -> terminal.print(terminal.reports().summary(topology) + use(topology));
      // It has a line for each pair of devices, which can be too much to hold.
      case JSON -> TopologyJson.write(topology, new OutputStreamWriter(terminal.out(), UTF_8));
      case MATRIX -> terminal.print(terminal.reports().matrix(topology));
      case DOT -> terminal.print(Pictures.dot(topology));
      case SVG -> terminal.print(Pictures.svg(topology));
      case HTML -> terminal.print(Pictures.html(topology));
    }
    return ExitStatus.DONE;
  }

  private String use(Topology node) {
    Map<GpuId, String> holders =
        Occupancy.now(node, nodes.sources.live(), terminal.environment()).holders();
    return holders.isEmpty() && (nodes.sources.live().isEmpty() || node.gpus().isEmpty())
        ? ""
        : "\n" + terminal.reports().use(node, holders);
  }

  private void showNetwork(Network read) throws InputException, IOException {
    Map<String, Topology> known = new HashMap<>();
    if (nodes.fleetAlone().isPresent()) {
      Cluster.Builder fleet = Cluster.builder();
      FleetReading.forEach(nodes.fleetAlone().get(), terminal, fleet::add);
      Cluster all = fleet.build();
      all.hosts().forEach(host -> known.put(host, all.topology(host)));
    } else if (!nodes.sources.names.isEmpty()) {
      Topology node = nodes.sources.read(terminal);
      node.hostName().ifPresent(host -> known.put(HostNames.shortName(host), node));
    }
    Network network = HostJoin.of(read, known.keySet(), known);
    terminal.print(
        switch (format) {
          case TEXT -> terminal.reports().summary(network, HostList::collapse);
          case JSON -> NetworkJson.write(network);
          case SVG -> Pictures.svg(network);
          case HTML -> Pictures.html(network, HostList::collapse);
          case MATRIX, DOT ->
              throw new UsageException("a network is shown as text, json, svg or html");
        });
  }

  private void showFleet(Path folder) throws InputException, IOException {
    if (format == Format.JSON) {
      StringJoiner array = new StringJoiner(",\n", "[\n", "\n]\n");
      FleetReading.forEach(
          folder, terminal, (host, node) -> array.add(TopologyJson.write(node).strip()));
      terminal.print(array.toString());
      return;
    }
    if (format != Format.TEXT) {
      throw new UsageException(
          "a fleet is shown as text or json; for a picture, name one node's source");
    }
    FleetSummary summary = new FleetSummary();
    FleetReading.forEach(folder, terminal, summary::add)
        .unreadable()
        .forEach(node -> summary.addUnreadable(node.host(), node.cause()));
    terminal.print(summary.write(HostList::collapse));
  }
}
