package io.topoplan.read.internal.tree;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.google.common.math.LongMath;
import io.topoplan.input.InputException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.math.RoundingMode;
import java.nio.file.attribute.FileTime;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Reads tar archives into memory, within limits, and writes them. Nothing is unpacked to disk. */
public final class Archives {
  private static final int MAX_ENTRIES = 200_000;
  private static final int MAX_PATH_LENGTH = 1024;
  private static final long MAX_UNPACKED = 256L << 20;
  private static final long MAX_KEPT = 64L << 20;
  private static final int MAX_HEADER_BYTES = 1 << 20;
  private static final int RECORD_BYTES = 512;

  private Archives() {}

  /** Returns whether a stream starts as a tar archive, and resets it. It must support marks. */
  public static boolean isTar(InputStream stream) throws IOException {
    stream.mark(RECORD_BYTES);
    byte[] start = stream.readNBytes(RECORD_BYTES);
    stream.reset();
    return TarArchiveInputStream.matches(start, start.length);
  }

  public static MemoryTree read(String source, InputStream stream)
      throws IOException, InputException {
    MemoryTree tree = new MemoryTree();
    readInto(tree, source, stream);
    return tree;
  }

  /** Returns the entries of an archive that come before any damage. */
  public static MemoryTree salvage(String source, InputStream stream) {
    MemoryTree tree = new MemoryTree();
    try {
      readInto(tree, source, stream);
      return tree;
    } catch (IOException | InputException damage) {
      return tree;
    }
  }

  private static void readInto(MemoryTree tree, String source, InputStream stream)
      throws IOException, InputException {
    Metered metered = new Metered(stream);
    long kept = 0;
    long endOfEntries = 0;
    int entries = 0;
    try (TarArchiveInputStream tar = new TarArchiveInputStream(metered, UTF_8.name())) {
      for (TarArchiveEntry entry = tar.getNextEntry(); entry != null; entry = tar.getNextEntry()) {
        kept += entry.getRealSize() + entry.getName().length() + entry.getLinkName().length();
        int longest = Math.max(entry.getName().length(), entry.getLinkName().length());
        boolean tooLarge = kept < 0 || kept > MAX_KEPT || metered.total > MAX_UNPACKED;
        checkLimit(
            source, Math.max(++entries, tree.size()) > MAX_ENTRIES, MAX_ENTRIES + " entries");
        checkLimit(source, longest > MAX_PATH_LENGTH, MAX_PATH_LENGTH + " characters in a path");
        checkLimit(source, tooLarge, (MAX_KEPT >> 20) + " MiB of unpacked files");
        metered.allowance = entry.getSize() + MAX_HEADER_BYTES;
        add(tree, entry, tar);
        endOfEntries =
            LongMath.divide(metered.total, RECORD_BYTES, RoundingMode.CEILING) * RECORD_BYTES;
      }
      // The checksum of a compressed stream is at its very end.
      metered.transferTo(OutputStream.nullOutputStream());
    } catch (IllegalArgumentException | IllegalStateException e) {
      throw new IOException("the archive is damaged: " + e.getMessage(), e);
    }
    // An archive that is cut between two entries is well formed but for its closing record.
    if (metered.total < endOfEntries + RECORD_BYTES) {
      throw new IOException("the archive has no end marker, so it is cut short");
    }
  }

  private static void checkLimit(String source, boolean exceeded, String limit)
      throws InputException {
    if (exceeded) {
      throw new InputException(source, "the archive is past the limit of " + limit);
    }
  }

  private static void add(MemoryTree tree, TarArchiveEntry entry, InputStream content)
      throws IOException {
    String path = inside(entry.getName());
    if (entry.isDirectory()) {
      tree.addFolder(path);
    } else if (entry.isSymbolicLink()) {
      tree.addLink(path, entry.getLinkName());
    } else if (entry.isLink()) {
      tree.addFile(path, requireNonNullElse(tree.bytes(inside(entry.getLinkName())), new byte[0]));
    } else {
      tree.addFile(path, content.readAllBytes());
    }
  }

  /** Returns an entry's path without the parts that could lead outside the archive. */
  private static String inside(String name) {
    return Splitter.on('/')
        .omitEmptyStrings()
        .splitToStream(name)
        .filter(part -> !part.equals(".") && !part.equals(".."))
        .collect(joining("/"));
  }

  /** Writes a tar.gz with no owner and no time, so that the same tree gives the same bytes. */
  public static void write(MemoryTree tree, OutputStream out) throws IOException {
    GZIPOutputStream gzip = new GZIPOutputStream(out);
    TarArchiveOutputStream tar = new TarArchiveOutputStream(gzip, UTF_8.name());
    tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
    for (Map.Entry<String, FileTree.Type> item :
        new TreeMap<>(tree.types).tailMap("\0").entrySet()) {
      String path = item.getKey();
      FileTree.Type type = item.getValue();
      TarArchiveEntry entry =
          type == FileTree.Type.LINK
              ? new TarArchiveEntry(path, TarConstants.LF_SYMLINK)
              : new TarArchiveEntry(type == FileTree.Type.FOLDER ? path + "/" : path);
      byte[] content = type == FileTree.Type.FILE ? tree.content(path) : new byte[0];
      entry.setLinkName(type == FileTree.Type.LINK ? tree.linkTarget(path) : "");
      entry.setSize(content.length);
      entry.setModTime(FileTime.fromMillis(0));
      tar.putArchiveEntry(entry);
      tar.write(content);
      tar.closeArchiveEntry();
    }
    tar.finish();
    gzip.finish();
    out.flush();
  }

  /** Counts bytes and limits the size of headers: the tar reader holds a long name in memory. */
  private static final class Metered extends FilterInputStream {
    long total;
    long allowance = MAX_HEADER_BYTES;

    Metered(InputStream in) {
      super(in);
    }

    @Override
    public int read() throws IOException {
      count(1);
      return super.read();
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
      int read = super.read(buffer, offset, length);
      count(Math.max(0, read));
      return read;
    }

    @Override
    public long skip(long bytes) throws IOException {
      return Math.max(0, read(new byte[(int) Math.min(bytes, 8192)]));
    }

    private void count(int bytes) throws IOException {
      total += bytes;
      allowance -= bytes;
      if (allowance < 0) {
        throw new IOException("the archive has a header or a tail past the limit of 1 MiB");
      }
    }
  }
}
