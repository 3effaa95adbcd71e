package io.topoplan.host;

import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.host.internal.share.Claim;
import io.topoplan.host.internal.share.ClaimFolder;
import io.topoplan.host.internal.share.ProcessId;
import io.topoplan.model.CpuSet;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@EnabledOnOs(OS.LINUX)
class ClaimFolderTest {
  @TempDir Path folder;

  private ClaimFolder open() {
    return new ClaimFolder(Map.of("TOPOPLAN_CLAIMS", folder.toString()));
  }

  @Test
  void ranksMayRemoveTheSameEndedClaimsAtOnce() throws IOException {
    ProcessId own = ProcessId.of(ProcessHandle.current().pid()).orElseThrow();
    ProcessId ended = new ProcessId(0, own.pid(), own.namespace());
    Claim claim = new Claim(false, ended, ended, Set.of("0"), CpuSet.of(0));
    String user = open().post(claim);
    for (int i = 0; i < 100; i++) {
      open().post(claim);
    }
    List<ClaimFolder> ranks = Stream.generate(this::open).limit(4).toList();
    ranks.forEach(rank -> assertThat(rank.read()).isEmpty());

    ranks.parallelStream().forEach(rank -> rank.tidy(user));

    assertThat(folder).isEmptyDirectory();
  }
}
