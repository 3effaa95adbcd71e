package io.topoplan.host.internal.share;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Lists;
import io.topoplan.host.internal.exec.TimeLimit;
import io.topoplan.host.internal.exec.Tools;
import io.topoplan.internal.ShellWords;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The folder in which users post their claims. Each has a folder of its own there, with the claim
 * as the target of a link: reading a link cannot block, whatever another user has planted.
 *
 * <p>A claim lasts while its process runs, or any other keeps the lock on its folder, which the
 * command's children inherit. Python closes that for its own, so a process that has the job in its
 * environment counts too, for those who may read it. So nobody has to remove it, and {@code kill
 * -9} ends it too.
 */
public final class ClaimFolder {
  /** Lists the jobs within whose claims a process runs. */
  public static final String ENCLOSING = "TOPOPLAN_CLAIM";

  private static final String PREFIX = "topoplan-claim-";
  private static final String LINK = "claim";
  private static final String DRAFT = "draft";

  /**
   * How long a waiting process may be silent, as after Ctrl-Z, and how long a hidden one has to
   * take its lock.
   */
  private static final Duration GRACE = Duration.ofSeconds(10);

  private static final int FOLDERS_AT_ONCE = 200;

  /**
   * Takes pairs of a folder and a job, and prints the folders that are neither locked nor named in
   * a process's environment. With the dot, nothing but a folder is opened.
   */
  private static final String FIND_UNLOCKED =
      """
      exec 2>/dev/null
      inside=$(grep -hsz ^TOPOPLAN_CLAIM= /proc/[0-9]*/environ | tr '\\0=' ,,)
      while [ $# -gt 0 ]; do
        case $inside in *,"$2",*) ;; *) flock -ns 0 <"$1/."; [ $? = 1 ] || echo "${1##*/}" ;; esac
        shift 2
      done
      """;

  /** A claim, and who posted it when. */
  public record Posted(String name, Claim claim, String user, Instant since) {}

  private final Path folder;
  private final Set<String> ended = new HashSet<>();
  private @Nullable Path own;

  public ClaimFolder(Map<String, String> environment) {
    folder = Path.of(environment.getOrDefault("TOPOPLAN_CLAIMS", "/dev/shm")).toAbsolutePath();
  }

  public Path path() {
    return folder;
  }

  /** Returns the claims of other processes that still count, the oldest job's first. */
  public List<Posted> read() {
    List<Posted> live = new ArrayList<>();
    List<Posted> doubtful = new ArrayList<>();
    for (String name : requireNonNullElse(folder.toFile().list(), new String[0])) {
      if (name.startsWith(PREFIX)
          && name.matches("[\\w.-]+")
          && !ended.contains(name)
          && !folder.resolve(name).equals(own)) {
        for (Posted posted : read(name).stream().toList()) {
          ProcessId process = posted.claim.process();
          boolean isFresh =
              Duration.between(posted.since, Instant.now()).abs().compareTo(GRACE) < 0;
          if (process.runsAs(posted.user) || (isFresh && !process.canBeSeen())) {
            live.addAll(isFresh || !posted.claim.isWaiting() ? List.of(posted) : List.of());
          } else {
            doubtful.add(posted);
          }
        }
      }
    }
    for (List<Posted> some : Lists.partition(doubtful, FOLDERS_AT_ONCE)) {
      Set<String> unlocked = unlocked(some);
      for (Posted posted : some) {
        if (!unlocked.contains(posted.name) && !posted.claim.isWaiting()) {
          live.add(posted);
        } else if (posted.claim.process().canBeSeen() || !posted.claim.isWaiting()) {
          ended.add(posted.name);
        }
      }
    }
    live.sort(Comparator.comparing((Posted each) -> each.claim.job()).thenComparing(Posted::name));
    return live;
  }

  private Optional<Posted> read(String name) {
    Path link = folder.resolve(name).resolve(LINK);
    try {
      if (!Files.isDirectory(folder.resolve(name), LinkOption.NOFOLLOW_LINKS)) {
        return Optional.empty();
      }
      PosixFileAttributes file =
          Files.readAttributes(link, PosixFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
      return Claim.parse(Files.readSymbolicLink(link).toString())
          .map(
              claim ->
                  new Posted(
                      name, claim, file.owner().getName(), file.lastModifiedTime().toInstant()));
    } catch (IOException noClaim) {
      return Optional.empty();
    }
  }

  /** Java cannot test a lock of flock(2), so a shell does. */
  private Set<String> unlocked(List<Posted> claims) {
    Stream<String> folders =
        claims.stream()
            .flatMap(
                each ->
                    Stream.of(
                        folder.resolve(each.name).toString(),
                        each.claim.hasLauncher() ? "none" : each.claim.job().toString()));
    try {
      return new Tools("/bin:/usr/bin", new TimeLimit(GRACE))
              .run(
                  "sh",
                  Stream.concat(Stream.of("-c", FIND_UNLOCKED, "sh"), folders)
                      .toArray(String[]::new))
              .stream()
              .flatMap(output -> output.text().lines())
              .collect(toSet());
    } catch (TimeLimit.Failure unknown) {
      return Set.of();
    }
  }

  /**
   * Posts this process's claim in place of any before, and returns its user's name. A waiting one
   * must be posted again every few seconds.
   */
  public String post(Claim claim) throws IOException {
    if (own == null) {
      // Nobody can guess the name, and making a folder follows no link.
      own =
          Files.createDirectory(
              folder.resolve(
                  PREFIX.concat(Long.toHexString(ThreadLocalRandom.current().nextLong()))));
      Files.setPosixFilePermissions(own, PosixFilePermissions.fromString("rwxr-xr-x"));
    }
    Files.move(
        Files.createSymbolicLink(own.resolve(DRAFT), Path.of(claim.toLine())),
        own.resolve(LINK),
        StandardCopyOption.ATOMIC_MOVE);
    return Files.getOwner(own).getName();
  }

  /** Takes this process's claim back. */
  public void withdraw() {
    if (own != null) {
      remove(own);
      own = null;
    }
  }

  /** Removes this user's claims that were found to have ended. */
  public void tidy(String user) {
    for (String name : ended) {
      if (read(name).filter(posted -> posted.user.equals(user)).isPresent()
          && isOwnedBy(folder.resolve(name), user)) {
        remove(folder.resolve(name));
      }
    }
  }

  private static boolean isOwnedBy(Path claim, String user) {
    try {
      return Files.getOwner(claim, LinkOption.NOFOLLOW_LINKS).getName().equals(user);
    } catch (IOException removedByAnother) {
      return false;
    }
  }

  private static void remove(Path claim) {
    // Another of the user's processes may be quicker.
    Stream.of(claim.resolve(LINK), claim).map(Path::toFile).forEach(File::delete);
  }

  /**
   * Returns shell lines that lock the posted claim's folder, on a descriptor that the launcher has
   * not passed in.
   */
  public String lockingLines() {
    return own == null
        ? ""
        : """
        topoplan_claim=@FOLDER@
        for topoplan_has in 7 6 5 4 8 3 9; do
          [ ! -e "/proc/$$/fd/$topoplan_has" ] && [ -d "$topoplan_claim" ] || continue
          eval "exec $topoplan_has<\\"\\$topoplan_claim/.\\""
          flock -w 2 "$topoplan_has" 2>/dev/null
          break
        done
        """
            .replace("@FOLDER@", ShellWords.quote(own.toString()));
  }
}
