package io.topoplan.read;

import static java.util.stream.Collectors.groupingBy;

import com.google.common.collect.Collections2;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.topoplan.input.InputException;
import io.topoplan.model.internal.HostNames;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Works out which host each file of a fleet's folder is named after. */
final class FleetNames {
  private static final Pattern BACKUP =
      Pattern.compile("(?i)(?:\\.(?:bak|backup|old|orig|save)|\\.~\\d+~|~)+$");
  private static final Pattern ARCHIVE = Pattern.compile("(?i)\\.(?:tgz|tar(?:\\.\\w+)?)$");
  private static final Pattern ENDINGS =
      Pattern.compile(
          "(?i)(?:[._-](?:lscpu|numactl|topo|nvidia-smi|nvsmi|rocm-smi|lstopo|hwloc|nvlink)|\\.(?:txt|text|log|out|md|xml|json|csv|tsv|tar|gz|tgz|bz2|xz))+$");

  final SortedMap<String, List<Path>> byHost = new TreeMap<>();
  final List<Path> backups = new ArrayList<>();

  FleetNames(List<Path> files) {
    Map<String, List<Path>> byStem =
        files.stream().collect(groupingBy(FleetNames::stem, TreeMap::new, Collectors.toList()));
    for (String stem : List.copyOf(byStem.keySet())) {
      List<Path> ofShortName =
          stem.equals(HostNames.shortName(stem)) ? null : byStem.get(HostNames.shortName(stem));
      if (ofShortName != null && hasArchive(byStem.getOrDefault(stem, List.of()))) {
        List<Path> older = ofShortName.stream().filter(file -> isCaptureOf(file, stem)).toList();
        ofShortName.removeAll(older);
        backups.addAll(older);
      }
    }
    Multiset<String> shortNames =
        HashMultiset.create(Collections2.transform(byStem.keySet(), HostNames::shortName));
    byStem.forEach(
        (stem, own) -> {
          String shortName = HostNames.shortName(stem);
          List<Path> ofShortName = byStem.get(shortName);
          boolean shorten =
              ofShortName != null
                  // gpu01.anything belongs to gpu01, but two captures are two hosts.
                  ? !(hasArchive(own) && hasArchive(ofShortName))
                  // Slurm names a node without its domain. An unknown extension is dropped too.
                  : shortNames.count(shortName) == 1
                      && (hasArchive(own) || own.stream().allMatch(FleetNames::hasUnknownEnding));
          String host = shorten ? shortName : stem;
          byHost.computeIfAbsent(host, unused -> new ArrayList<>()).addAll(own);
        });
    for (List<Path> own : byHost.values()) {
      List<Path> copies = own.stream().filter(file -> BACKUP.matcher(name(file)).find()).toList();
      if (copies.size() < own.size()) {
        own.removeAll(copies);
        backups.addAll(copies);
      }
    }
  }

  /**
   * Returns whether a file is an older capture of this host. Release 0.1.0 left the domain out of a
   * capture's name, so such a file can lie beside its successor.
   */
  private static boolean isCaptureOf(Path file, String host) {
    try {
      return hasArchive(List.of(file))
          && TopologyReader.read(file).hostName().equals(Optional.of(host));
    } catch (InputException reportedWhenItsHostIsRead) {
      return false;
    }
  }

  private static String name(Path file) {
    return String.valueOf(file.getFileName());
  }

  /** Returns the name without backup suffixes, extensions and the names of tools. */
  private static String stem(Path file) {
    return ENDINGS.matcher(BACKUP.matcher(name(file)).replaceFirst("")).replaceFirst("");
  }

  private static boolean hasUnknownEnding(Path file) {
    return stem(file).equals(name(file)) && !Files.isDirectory(file);
  }

  private static boolean hasArchive(List<Path> files) {
    return files.stream().anyMatch(file -> ARCHIVE.matcher(name(file)).find());
  }
}
