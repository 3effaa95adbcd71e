package io.topoplan.audit.internal.facts;

import static java.util.Comparator.comparingInt;

import io.topoplan.input.internal.SourceLine;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What an NCCL log says about one host. Each map leads to the first line that shows its key.
 *
 * @param name empty if the prefix of the lines was stripped or redacted
 * @param virtualNics the devices behind each virtual NIC, which channels refer to from NCCL 2.24
 * @param rdmaHardware a line that shows RDMA hardware, whether or not it is used
 * @param tooFar the NICs for which GPUDirect RDMA is off because of distance
 * @param directEnabled whether NCCL enabled GPUDirect RDMA for some GPU
 * @param directSupported whether some NIC supports it, which shows that the driver does too
 */
public record LoggedHost(
    Optional<String> name,
    List<LoggedRank> ranks,
    Map<Pair, SourceLine> pairs,
    List<Hca> hcas,
    Map<Integer, List<String>> virtualNics,
    Optional<SourceLine> rdmaHardware,
    Map<Integer, SourceLine> tooFar,
    boolean directEnabled,
    boolean directSupported,
    Map<String, SourceLine> versions,
    Map<Symptom, SourceLine> symptoms) {
  /** A channel between two GPUs of the host, each labelled with a bus id or an index. */
  public record Pair(String from, String to, Transport transport) {}

  /** An entry in NCCL's list of RDMA ports. Merged ports share a number. */
  public record Hca(int number, String name, int port, boolean infiniband, SourceLine line) {}

  /** Returns the names of the devices behind a channel's NIC number. */
  public List<String> nicNames(int number) {
    return virtualNics.getOrDefault(
        number, hcas.stream().filter(hca -> hca.number() == number).map(Hca::name).toList());
  }

  /** Returns the bus ids of the GPUs that its ranks use, in PCI order. */
  public List<String> busIds() {
    return ranks.stream()
        .flatMap(rank -> rank.busId().stream())
        .distinct()
        .sorted(comparingInt(String::length).thenComparing(id -> id))
        .toList();
  }

  public Stream<LoggedRank.NetUse> networkUses() {
    return ranks.stream().flatMap(rank -> rank.network().keySet().stream());
  }

  /** Returns whether NCCL looked for RDMA here, and did not get it. */
  public boolean lacksRdma() {
    return symptoms.containsKey(Symptom.NO_RDMA_DEVICE)
        || symptoms.containsKey(Symptom.NO_VERBS_LIBRARY);
  }

  public Optional<Subject> subject() {
    return name.map(Subject::host);
  }
}
