package io.topoplan.host.internal.procfs;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Longs;
import io.topoplan.model.CpuSet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads below /proc, where anything can vanish or be forbidden at any moment. */
public record Procfs(Path root) {
  private Path path(String name) {
    return root.resolve("proc").resolve(name).normalize();
  }

  public Optional<String> text(String name) {
    try {
      return Optional.of(new String(Files.readAllBytes(path(name)), UTF_8));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  public Optional<String> link(String name) {
    try {
      return Optional.of(Files.readSymbolicLink(path(name)).toString());
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /** Returns the entries of a folder that are numbers. */
  public List<Long> numbers(String folder) {
    return Stream.ofNullable(path(folder).toFile().list())
        .flatMap(Stream::of)
        .map(Longs::tryParse)
        .filter(Objects::nonNull)
        .sorted()
        .toList();
  }

  /** Returns a field of a process's or thread's status. */
  public Optional<String> status(String folder, String field) {
    return text(folder + "/status").flatMap(status -> field(status, field));
  }

  /** Returns the online CPUs of a Cpus_allowed_list, which in many VMs also names absent ones. */
  public CpuSet onlineOf(String list) {
    CpuSet cpus = CpuSet.parse(list);
    return text("../sys/devices/system/cpu/online")
        .map(CpuSet::parse)
        .map(cpus::intersection)
        .orElse(cpus);
  }

  /** Returns the name of a process's user. */
  public Optional<String> owner(long pid) {
    try {
      return Optional.of(Files.getOwner(path(String.valueOf(pid))).getName());
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  static Optional<String> field(String status, String field) {
    return status
        .lines()
        .filter(line -> line.startsWith(field + ":"))
        .map(line -> line.substring(field.length() + 1).strip())
        .findFirst();
  }
}
