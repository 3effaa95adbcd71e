package io.topoplan.audit.internal.source.nccl;

import static io.topoplan.audit.internal.source.nccl.NcclLogBuilder.MAX_OF_A_KIND;
import static io.topoplan.audit.internal.source.nccl.NcclLogBuilder.MAX_PAIRS;
import static io.topoplan.audit.internal.source.nccl.NcclLogBuilder.MAX_RANKS;
import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import io.topoplan.audit.internal.facts.Binding;
import io.topoplan.audit.internal.facts.LoggedHost;
import io.topoplan.audit.internal.facts.LoggedRank;
import io.topoplan.audit.internal.facts.NcclLog;
import io.topoplan.audit.internal.facts.NetPlugin;
import io.topoplan.audit.internal.facts.Symptom;
import io.topoplan.audit.internal.facts.Transport;
import io.topoplan.audit.internal.source.nccl.NcclLogBuilder.HostBuilder;
import io.topoplan.input.InputException;
import io.topoplan.input.internal.CleanLines;
import io.topoplan.input.internal.Decompression;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.launch.internal.env.RankVariables;
import io.topoplan.model.internal.NcclNames;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads the output of jobs as streams, and sums it up in one {@link NcclLog}: the lines of NCCL 2.4
 * to 2.30 and RCCL, of the launcher, and of nccl-tests.
 */
public final class NcclParser {
  private static final int MAX_LINE_LENGTH = 1 << 16;
  private static final int MAX_TEXT_LENGTH = 2_000;

  /** Ranks whose numbers differ by this much or more are assumed to be on different hosts. */
  private static final int NEAR_RANKS = 16;

  private static final Pattern VERSION =
      Pattern.compile("[NR]CCL version ?:? (2\\.\\d{1,3}\\.\\d{1,3})");
  private static final Pattern RING =
      Pattern.compile("(?:Channel|Ring) [\\d/]++ ?:((?: ++\\d++){2,19}+)");
  private static final Pattern FAILURE =
      Pattern.compile("NCCL error(?: in)?: |Watchdog caught collective operation timeout");
  private static final Pattern FAULT =
      Pattern.compile(
          "RLIMIT_MEMLOCK is|Out of bounds values ?: \\d+ FAILED|Test (?:NCCL|CUDA|HIP) failure"
              + " |CUDA error: uncorrectable");
  private static final Pattern NETWORK =
      Pattern.compile("NET/([\\w .-]{1,40})/(\\d{1,4})(\\(\\d++\\))?(/GDRDMA)?");
  private static final Pattern COMMUNICATOR =
      Pattern.compile("comm \\S++ rank (\\d{1,7}) n[rR]anks (\\d{1,7})\\b");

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

  /** The interfaces of IP over InfiniBand, and of Slingshot. */
  private static final Pattern FAST_INTERFACE =
      Pattern.compile("(?:]|OOB |Using )(?:ib|hsn)[\\w.]*+:");

  private final NcclLogBuilder log = new NcclLogBuilder();

  /** What recent texts were found to be. Large jobs repeat a few of them millions of times. */
  private final Map<String, Optional<MatchResult>> networks = new HashMap<>();

  private final Map<String, Symptom> warnings = new HashMap<>();
  private LastErrors lastErrors = new LastErrors();

  /** Adds one log, which may be compressed, and leaves the stream open. */
  public void read(String name, InputStream stream) throws InputException {
    long before = log.records + log.tests.seen;
    lastErrors = new LastErrors();
    try {
      CleanLines.forEach(
          Decompression.open(stream), MAX_LINE_LENGTH, (text, line) -> line(text, name, line));
    } catch (IOException e) {
      if (log.records + log.tests.seen == before || !endsEarly(e)) {
        throw new InputException(name, e);
      }
      log.truncatedFiles.add(name);
    }
    log.tests.endRun();
    if (log.records + log.tests.seen == before) {
      log.filesWithoutNccl.add(name);
    }
  }

  /** Returns whether a file was truncated. The bzip2 decoder says so only in its message. */
  private static boolean endsEarly(IOException failure) {
    return failure instanceof EOFException
        || Ascii.toLowerCase(String.valueOf(failure.getMessage())).contains("unexpected end");
  }

  /** Returns what the logs read so far say. */
  public NcclLog result() {
    return log.build();
  }

  private void line(String line, String file, long number) {
    List<NcclRecord> records = NcclRecord.on(line, file, number, log.hosts.keySet());
    if (line.contains("CCL version")) {
      match(
          VERSION,
          line,
          version -> {
            log.version = Optional.of(version.group(1));
            log.records++;
            records.stream()
                .findFirst()
                .ifPresent(
                    record -> log.keep(log.host(record).versions, version.group(1), record, 2));
          });
    }
    if (records.isEmpty()) {
      otherLine(line, file, number);
    }
    for (NcclRecord record : records) {
      log.records++;
      HostBuilder host = log.host(record);
      if (record.text().length() > MAX_TEXT_LENGTH) {
        continue;
      }
      if (record.warning()) {
        warning(record, host);
      } else if (record.text().startsWith("Channel ") || record.text().startsWith("Ring ")) {
        channel(record, host);
      } else {
        information(record, host);
      }
    }
  }

  /** Reads a line of a launcher, of PyTorch or of nccl-tests. */
  private void otherLine(String line, String file, long number) {
    Optional<String> relayed =
        lastErrors
            .warningOn(line)
            .or(() -> Optional.of(line).filter(NcclParser::namesFault).map(String::strip));
    if (relayed.isPresent()) {
      NcclRecord record =
          NcclRecord.relayed(Ascii.truncate(relayed.get(), MAX_TEXT_LENGTH, ""), file, number);
      log.records++;
      warning(record, log.host(record));
    } else if (line.contains("NCCL") && FAILURE.matcher(line).find()) {
      log.records++;
      log.note(Symptom.JOB_FAILED, NcclRecord.relayed(line.strip(), file, number));
    } else if (line.contains(" bound to ") || line.contains(": mask 0x")) {
      BindingLines.read(new SourceLine(file, number, line)).ifPresent(this::binding);
    } else if (line.contains("torch/distributed/run.py")
        || line.contains("torch.distributed.run")) {
      log.launcher = Optional.of(RankVariables.TORCHRUN);
    } else if (log.tests.isInRun() || line.contains(" Pid ") || line.contains("busbw")) {
      log.tests.line(line, file, number);
    }
  }

  /** Returns whether a line of another program is as good as a warning of NCCL's. */
  private static boolean namesFault(String line) {
    return (line.contains("RLIMIT_MEMLOCK is")
            || line.contains("FAILED")
            || line.contains("failure ")
            || line.contains("uncorrectable"))
        && FAULT.matcher(line).find();
  }

  private void binding(Binding binding) {
    log.records++;
    log.launcher = log.launcher.or(() -> Optional.of(binding.launcher()));
    if (log.bindings.size() < MAX_RANKS) {
      log.bindings.add(binding);
    }
  }

  private void warning(NcclRecord record, HostBuilder host) {
    String text = record.text();
    Matcher duplicate = DUPLICATE.matcher(text);
    if (duplicate.find()) {
      log.keep(log.duplicates, Optional.of(number(duplicate, 1)), record, MAX_RANKS);
      log.keep(log.duplicates, Optional.of(number(duplicate, 2)), record, MAX_RANKS);
      return;
    }
    if (SHARED.matcher(text).find()) {
      log.rank(record, Optional.empty())
          .ifPresent(rank -> log.keep(log.duplicates, rank.rank(), record, MAX_RANKS));
      return;
    }
    Symptom symptom = remembered(warnings, record.origin().orElse("") + text, Messages::ofWarning);
    if (symptom == Symptom.UNKNOWN) {
      String kind = Ascii.truncate(text, 80, "").replaceAll("(?:0x\\p{XDigit}++|\\d++)", "");
      log.keep(log.warnings, kind, record, MAX_OF_A_KIND);
      if (log.warnings.containsKey(kind) && log.hostsByWarning.size() < MAX_RANKS) {
        record.host().ifPresent(name -> log.hostsByWarning.put(kind, name));
      }
    } else {
      log.note(symptom, record);
    }
    if (symptom == Symptom.NO_RDMA_DEVICE) {
      host.rdmaHardware = Optional.of(record.quote());
    }
  }

  private static <V> V remembered(Map<String, V> known, String text, Function<String, V> reader) {
    if (known.size() >= MAX_PAIRS) {
      known.clear();
    }
    return known.computeIfAbsent(text, reader);
  }

  private void channel(NcclRecord record, HostBuilder host) {
    ChannelLine channel = ChannelLine.parse(record.text());
    if (channel == null) {
      // NCCL lists a ring's first twenty ranks, so only a shorter list is whole.
      Matcher ring = RING.matcher(record.text());
      int size =
          ring.matches()
              ? Splitter.on(' ').omitEmptyStrings().splitToList(ring.group(1)).size()
              : MAX_RANKS;
      log.ringSize = Math.max(log.ringSize, record.text().contains("->") ? 0 : size);
      return;
    }
    String via = channel.via();
    if (via.startsWith("NET/")) {
      remembered(networks, via, text -> NETWORK.matcher(text).results().findFirst())
          .ifPresent(network -> networkChannel(record, channel, network));
    } else if (via.startsWith("P2P") || via.startsWith("SHM") || via.startsWith("direct shared")) {
      Transport p2p = via.startsWith("P2P/MNNVL") ? Transport.MNNVL : Transport.P2P;
      Transport transport = via.startsWith("P2P") ? p2p : Transport.SHM;
      log.countChannel(new NcclLog.ChannelKind(transport, Optional.empty(), false));
      if (transport != Transport.MNNVL && log.joinedRanks.size() < MAX_PAIRS) {
        Collections.addAll(log.joinedRanks, channel.from(), channel.to());
      }
      if (!channel.fromGpu().isEmpty()
          && !channel.toGpu().isEmpty()
          && transport != Transport.MNNVL) {
        log.keep(
            host.pairs,
            new LoggedHost.Pair(channel.fromGpu(), channel.toGpu(), transport),
            record,
            MAX_PAIRS);
      }
    }
  }

  private void networkChannel(NcclRecord record, ChannelLine channel, MatchResult network) {
    NetPlugin plugin = new NetPlugin(network.group(1));
    boolean receives = channel.receives();
    boolean relayed = network.group(3) != null;
    boolean direct = network.group(4) != null;
    int own = receives ? channel.to() : channel.from();
    int peer = receives ? channel.from() : channel.to();
    log.countChannel(new NcclLog.ChannelKind(Transport.NET, Optional.of(plugin), direct));
    RankBuilder rank = log.rank(record, Optional.of(own)).orElse(null);
    if (rank != null) {
      LoggedRank.NetUse use =
          new LoggedRank.NetUse(plugin, number(network, 2), receives, direct, relayed);
      log.keep(rank.network, use, record, MAX_OF_A_KIND);
      if (Math.abs(own - peer) < NEAR_RANKS) {
        log.keep(rank.networkPeers, peer, record, 2);
      }
    }
  }

  /** Reads any other INFO record. Cheap tests come before the patterns, as logs can be huge. */
  private void information(NcclRecord record, HostBuilder host) {
    String text = record.text();
    Messages.ofInformation(text).ifPresent(symptom -> log.note(symptom, record));
    if (text.contains("anks ") && !text.contains("Destroy") && !text.contains("Abort")) {
      match(COMMUNICATOR, text, found -> communicator(record, number(found, 1), number(found, 2)));
    } else if (text.contains("ffinity for GPU")) {
      match(OLD_AFFINITY, text, found -> affinity(record, found, found.group(2), null));
      match(AFFINITY, text, found -> affinity(record, found, found.group(3), found.group(2)));
    } else if (text.startsWith("NCCL_")) {
      Matcher setting = SETTING.matcher(text);
      if (setting.matches()) {
        log.keep(log.settings, Map.entry(setting.group(1), setting.group(2)), record, MAX_PAIRS);
      }
    } else if (text.startsWith("Using network ")) {
      NetPlugin plugin =
          new NetPlugin(Ascii.truncate(text.substring("Using network ".length()), 40, ""));
      log.rank(record, Optional.empty())
          .ifPresent(rank -> log.keep(rank.chosenPlugins, plugin, record, MAX_OF_A_KIND));
    } else if (text.contains("GPU Direct RDMA")) {
      match(
          TOO_FAR,
          text,
          nic -> log.keep(host.tooFar, Integer.parseInt(nic.group(1), 16), record, MAX_OF_A_KIND));
      host.directEnabled |= text.contains("RDMA Enabled for GPU");
      host.directSupported |= text.contains("RDMA Enabled for HCA");
    } else if (text.contains("Made virtual device")) {
      match(VIRTUAL, text, found -> virtualDevice(found, host));
    } else if (text.contains(": Using ")) {
      if (text.startsWith("Bootstrap") && text.contains("<")) {
        log.countStart(record);
      }
      if (text.startsWith("Bootstrap") && text.contains("lo:127.")) {
        log.note(Symptom.STARTS_ON_LOOPBACK, record);
      }
      interfaces(record, host);
    } else if (!log.usesNvls && (text.startsWith("NVLS ") || text.contains("nvls channels"))) {
      log.usesNvls = NVLS.matcher(text).find();
    }
  }

  private static void virtualDevice(MatchResult found, HostBuilder host) {
    if (host.virtualNics.size() < MAX_OF_A_KIND) {
      host.virtualNics.putIfAbsent(
          number(found, 1),
          Splitter.on('+').splitToStream(found.group(2)).map(NcclNames::device).toList());
    }
  }

  private static int number(MatchResult found, int group) {
    return Integer.parseInt(found.group(group));
  }

  private static void match(Pattern form, String text, Consumer<MatchResult> action) {
    Matcher matcher = form.matcher(text);
    if (matcher.find()) {
      action.accept(matcher);
    }
  }

  private void communicator(NcclRecord record, int number, int size) {
    log.rank(record, Optional.of(number))
        .ifPresent(rank -> rank.addCommunicator(record, number, size));
  }

  private void affinity(
      NcclRecord record, MatchResult found, String cpus, @Nullable String nearGpu) {
    int gpu = number(found, 1);
    AffinityLine line =
        new AffinityLine(cpus, Optional.ofNullable(nearGpu), log.version, record.quote());
    log.listsSeen |= line.isList();
    log.rank(record, Optional.of(gpu)).ifPresent(rank -> rank.addAffinity(gpu, line));
  }

  /** Reads a list of network interfaces. Braces enclose ports that are merged under one number. */
  private static void interfaces(NcclRecord record, HostBuilder host) {
    if (host.hcas.isEmpty() && record.text().startsWith("NET/IB")) {
      SourceLine line = record.quote();
      String merged = null;
      Matcher hca = HCA.matcher(record.text());
      while (hca.find() && host.hcas.size() < MAX_OF_A_KIND) {
        merged = hca.group(1) != null ? hca.group(1) : merged;
        int number = Integer.parseInt(requireNonNullElse(merged, hca.group(2)));
        String name = NcclNames.device(hca.group(3));
        host.hcas.add(
            new LoggedHost.Hca(number, name, number(hca, 4), hca.group(5).equals("IB"), line));
        merged = hca.group(6).isEmpty() ? merged : null;
      }
    }
    if (host.rdmaHardware.isEmpty()
        && (!host.hcas.isEmpty() || FAST_INTERFACE.matcher(record.text()).find())) {
      host.rdmaHardware = Optional.of(record.quote());
    }
  }
}
