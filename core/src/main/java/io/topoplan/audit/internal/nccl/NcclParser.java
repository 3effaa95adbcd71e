package io.topoplan.audit.internal.nccl;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import com.google.common.base.Strings;
import io.topoplan.read.internal.facts.NcclNames;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Knows the forms of NCCL's lines, from 2.4 to 2.30, and enters what they say in a {@link NcclLog}.
 */
final class NcclParser {
  private static final int MAX_TEXT_LENGTH = 2_000;

  /** Ranks further apart than this are not looked for on one host. */
  private static final int NEAR_RANKS = 16;

  private static final Pattern VERSION = Pattern.compile("NCCL version (2\\.\\d{1,3}\\.\\d{1,3})");
  private static final Pattern CHANNEL =
      Pattern.compile(
          "(?:Channel|Ring) [\\d/]++ ?: (\\d{1,7})(?:\\[(\\p{XDigit}{1,12})])? ->"
              + " (\\d{1,7})(?:\\[(\\p{XDigit}{1,12})])? (\\[send] |\\[receive] )?via (.++)");
  private static final Pattern NETWORK =
      Pattern.compile("NET/([\\w .-]{1,40})/(\\d{1,4})(\\(\\d++\\))?(/GDRDMA)?");
  private static final Pattern COMMUNICATOR =
      Pattern.compile("comm \\S++ rank (\\d{1,7}) n[rR]anks (\\d{1,7})\\b");
  private static final Pattern FIELD =
      Pattern.compile(" (cudaDev|nvmlDev|nNodes) (\\d{1,6})\\b| (busId|commId) (\\w{1,20})");
  private static final Pattern OLD_AFFINITY =
      Pattern.compile("Setting affinity for GPU (\\d{1,4}) to ([\\p{XDigit},-]++)");
  private static final Pattern AFFINITY =
      Pattern.compile(
          "Affinity for GPU (\\d{1,4}) is .*\\(GPU affinity = ([\\d,-]*+) *; CPU affinity ="
              + " ([\\d,-]*+) *\\)");
  private static final Pattern SETTING =
      Pattern.compile("(NCCL_\\w{1,60}) set (?:by environment )?to (.{1,400}?)\\.?");
  private static final Pattern HCA =
      Pattern.compile(
          "(?:\\[(\\d{1,3})]=\\{)?\\[(\\d{1,3})]"
              + " ?([\\w.-]{1,64}):(\\d{1,3})(?::-?\\d*+){0,2}/(\\w{1,8})(}?)");
  private static final Pattern TOO_FAR =
      Pattern.compile("RDMA Disabled for .*(?:HCA |NET/\\w++-)(\\p{XDigit}{1,4}) \\(.*distance");
  private static final Pattern VIRTUAL =
      Pattern.compile("Made virtual device \\[(\\d{1,3})] name=([\\w.+-]{1,260})");
  private static final Pattern DUPLICATE =
      Pattern.compile("Duplicate GPU detected : rank (\\d{1,7}) and rank (\\d{1,7})");
  private static final Pattern SHARED =
      Pattern.compile("(?i)Multiple ranks (?:detected|are) using the same GPU");
  private static final Pattern NVLS =
      Pattern.compile("NVLS (?:comm|Head) |[1-9]\\d{0,3} nvls channels");
  private static final Pattern IPOIB = Pattern.compile("(?:]|OOB |Using )ib[\\w.]*+:");

  private final NcclLog log;
  private final Ledger ledger;
  long records;

  NcclParser(NcclLog log) {
    this.log = log;
    this.ledger = new Ledger(log);
  }

  void read(String line, String file, long number) {
    if (!line.contains("NCCL ")) {
      return;
    }
    if (line.contains("NCCL version")) {
      Matcher version = VERSION.matcher(line);
      if (version.find()) {
        log.version = version.group(1);
        records++;
      }
    }
    for (NcclRecord record : NcclRecord.on(line, file, number, log.hosts.keySet())) {
      records++;
      if (!log.hosts.containsKey(record.host())) {
        ledger.withHost(record, host -> {});
      }
      if (record.text().length() > MAX_TEXT_LENGTH) {
        continue;
      }
      if (record.warning()) {
        warning(record);
      } else if (record.text().startsWith("Channel ") || record.text().startsWith("Ring ")) {
        channel(record);
      } else {
        information(record);
      }
    }
  }

  private void warning(NcclRecord record) {
    String text = record.text();
    ledger.keep(
        log.warnings,
        Ascii.truncate(text, 80, "").replaceAll("\\d++", ""),
        record,
        Ledger.MAX_OF_A_KIND);
    Matcher duplicate = DUPLICATE.matcher(text);
    if (duplicate.find()) {
      ledger.keep(log.duplicates, Integer.valueOf(duplicate.group(1)), record, Ledger.MAX_RANKS);
      ledger.keep(log.duplicates, Integer.valueOf(duplicate.group(2)), record, Ledger.MAX_RANKS);
    } else if (SHARED.matcher(text).find()) {
      ledger.withRank(
          record, -1, rank -> ledger.keep(log.duplicates, rank.rank, record, Ledger.MAX_RANKS));
    } else if (text.contains("driver is a stub library") && log.stubDriver.isEmpty()) {
      log.stubDriver = record.quote();
    } else if (text.contains("invalid device ordinal")
        && (record.origin().contains("p2p") || text.contains("P2P") || text.contains("peer"))) {
      log.hiddenPeer = record.quote();
    } else if (text.contains("Unable to open device")) {
      ledger.withHost(record, host -> host.rdmaSign = record.quote());
    }
  }

  private void channel(NcclRecord record) {
    Matcher channel = CHANNEL.matcher(record.text());
    if (!channel.matches()) {
      return;
    }
    String via = channel.group(6);
    Matcher network = NETWORK.matcher(via);
    if (network.lookingAt()) {
      boolean receives = channel.group(5) != null && channel.group(5).startsWith("[r");
      LoggedRank.NetUse use =
          new LoggedRank.NetUse(
              network.group(1),
              Integer.parseInt(network.group(2)),
              receives,
              network.group(4) != null,
              network.group(3) != null);
      int own = Integer.parseInt(channel.group(receives ? 3 : 1));
      int peer = Integer.parseInt(channel.group(receives ? 1 : 3));
      ledger.countChannel("NET/" + use.network() + (use.direct() ? "/GDRDMA" : ""));
      ledger.withRank(
          record,
          own,
          rank -> {
            ledger.keep(rank.network, use, record, Ledger.MAX_OF_A_KIND);
            if (Math.abs(own - peer) < NEAR_RANKS) {
              ledger.keep(rank.networkPeers, peer, record, 2);
            }
          });
    } else if (via.startsWith("P2P") || via.startsWith("SHM") || via.startsWith("direct shared")) {
      String transport =
          via.startsWith("P2P/MNNVL") ? "MNNVL" : via.startsWith("P2P") ? "P2P" : "SHM";
      ledger.countChannel(transport);
      if (channel.group(2) != null && channel.group(4) != null && !transport.equals("MNNVL")) {
        ledger.withHost(
            record,
            host ->
                ledger.keep(
                    host.pairs,
                    new LoggedHost.Pair(channel.group(2), channel.group(4), transport),
                    record,
                    Ledger.MAX_PAIRS));
      }
    }
  }

  private void information(NcclRecord record) {
    String text = record.text();
    if (text.contains("anks ") && !text.contains("Destroy") && !text.contains("Abort")) {
      match(COMMUNICATOR, record, found -> communicator(record, found));
    } else if (text.contains("ffinity for GPU")) {
      match(OLD_AFFINITY, record, found -> affinity(record, found, found.group(2), null));
      match(AFFINITY, record, found -> affinity(record, found, found.group(3), found.group(2)));
    } else if (text.startsWith("NCCL_")) {
      Matcher setting = SETTING.matcher(text);
      if (setting.matches()) {
        ledger.keep(
            log.settings,
            new NcclLog.Setting(setting.group(1), setting.group(2)),
            record,
            Ledger.MAX_PAIRS);
      }
    } else if (text.startsWith("Using network ")) {
      ledger.withRank(
          record,
          -1,
          rank ->
              ledger.keep(
                  rank.chosenNetworks,
                  Ascii.truncate(text.substring("Using network ".length()), 40, ""),
                  record,
                  Ledger.MAX_OF_A_KIND));
    } else if (text.contains("GPU Direct RDMA")) {
      ledger.withHost(record, host -> gpuDirect(record, host));
    } else if (text.contains("Made virtual device")) {
      match(VIRTUAL, record, found -> ledger.withHost(record, host -> virtualDevice(found, host)));
    } else if (text.contains(": Using ")) {
      if (text.startsWith("Bootstrap") && text.contains("<")) {
        ledger.countStart(record);
      }
      ledger.withHost(record, host -> interfaces(record, host));
    } else if (!log.usesNvls && (text.startsWith("NVLS ") || text.contains("nvls channels"))) {
      log.usesNvls = NVLS.matcher(text).find();
    }
  }

  private void gpuDirect(NcclRecord record, LoggedHost host) {
    match(
        TOO_FAR,
        record,
        found ->
            ledger.keep(
                host.tooFar, Integer.parseInt(found.group(1), 16), record, Ledger.MAX_OF_A_KIND));
    host.directSomewhere |= record.text().contains("RDMA Enabled for GPU");
    host.supportsDirect |= record.text().contains("RDMA Enabled for HCA");
  }

  private static void virtualDevice(MatchResult found, LoggedHost host) {
    if (host.virtualNics.size() < Ledger.MAX_OF_A_KIND) {
      host.virtualNics.putIfAbsent(Integer.valueOf(found.group(1)), found.group(2));
    }
  }

  private static void match(Pattern form, NcclRecord record, Consumer<MatchResult> action) {
    Matcher matcher = form.matcher(record.text());
    if (matcher.find()) {
      action.accept(matcher);
    }
  }

  private void communicator(NcclRecord record, MatchResult found) {
    Map<String, String> fields = new HashMap<>();
    FIELD
        .matcher(record.text())
        .results()
        .forEach(
            field ->
                fields.putIfAbsent(
                    requireNonNullElse(field.group(1), field.group(3)),
                    requireNonNullElse(field.group(2), field.group(4))));
    int number = Integer.parseInt(found.group(1));
    int size = Integer.parseInt(found.group(2));
    ledger.withRank(
        record,
        number,
        rank -> {
          if (!rank.busId.isEmpty()
              && !rank.busId.equals(fields.getOrDefault("busId", rank.busId))) {
            // The same ordinal on another GPU can only be another run.
            rank.ranks = -1;
          }
          rank.renumbered |= rank.rank >= 0 && rank.rank != number;
          rank.busId = fields.getOrDefault("busId", rank.busId);
          rank.nvmlDevice =
              Integer.parseInt(fields.getOrDefault("nvmlDev", String.valueOf(rank.nvmlDevice)));
          if (size > rank.ranks) {
            rank.rank = number;
            rank.ranks = size;
            rank.nodes = -1;
            rank.communicator = "";
            rank.accepted = false;
            rank.joined = record.quote();
          }
          if (size == rank.ranks && number == rank.rank) {
            rank.nodes =
                Math.max(rank.nodes, Integer.parseInt(fields.getOrDefault("nNodes", "-1")));
            rank.nvlinkJoinsHosts |= record.text().contains("MNNVL 1");
            rank.accepted |= rank.nodes > 0 || record.text().endsWith("COMPLETE");
            rank.communicator =
                rank.communicator.isEmpty() ? fields.getOrDefault("commId", "") : rank.communicator;
          }
        });
  }

  private void affinity(
      NcclRecord record, MatchResult found, String cpus, @Nullable String nearGpu) {
    int gpu = Integer.parseInt(found.group(1));
    log.listsSeen |= NcclLog.isList(cpus);
    ledger.withRank(
        record,
        gpu,
        rank -> {
          // A thread that NCCL has already narrowed may log again, so the first line is the true
          // one.
          if (rank.affinity.isEmpty()) {
            rank.nvmlDevice = rank.nvmlDevice >= 0 ? rank.nvmlDevice : gpu;
            rank.affinity = cpus;
            rank.version = log.version;
            rank.affinityIsList = nearGpu != null;
            rank.gpuAffinity = Strings.nullToEmpty(nearGpu);
            rank.affinityQuote = record.quote();
          }
        });
  }

  private static void interfaces(NcclRecord record, LoggedHost host) {
    if (host.hcas.isEmpty() && record.text().startsWith("NET/IB")) {
      List<LoggedHost.Hca> hcas = new ArrayList<>();
      String merged = null;
      for (Matcher hca = HCA.matcher(record.text());
          hca.find() && hcas.size() < Ledger.MAX_OF_A_KIND; ) {
        merged = hca.group(1) != null ? hca.group(1) : merged;
        hcas.add(
            new LoggedHost.Hca(
                Integer.parseInt(requireNonNullElse(merged, hca.group(2))),
                NcclNames.device(hca.group(3)),
                Integer.parseInt(hca.group(4)),
                hca.group(5)));
        merged = hca.group(6).isEmpty() ? merged : null;
      }
      host.hcas = hcas;
      host.hcaQuote = record.quote();
    }
    if (host.rdmaSign.isEmpty() && (!host.hcas.isEmpty() || IPOIB.matcher(record.text()).find())) {
      host.rdmaSign = record.quote();
    }
  }
}
