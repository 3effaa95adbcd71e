package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SlurmCommandTest {
  @TempDir Path folder;

  private Run slurm(String... more) {
    List<String> args =
        Lists.newArrayList(
            "slurm",
            Run.testdata("machines/qemu-2s4c2t-4gpu.tar.gz"),
            "--slurm-version",
            "24.11",
            "--assume-minors");
    args.addAll(List.of(more));
    return Run.of(args.toArray(String[]::new));
  }

  @Test
  void printsWithoutOut() {
    assertThat(slurm("--nodes", "gpu[01-16]", "--memory", "1.5G").out())
        .contains(
            "NodeName=gpu[01-16] Name=gpu File=/dev/nvidia3 Cores=4-7",
            "RealMemory=1459",
            "ConstrainDevices=yes");
  }

  @Test
  void oneExistingFileStopsThemAll() throws IOException {
    Files.writeString(folder.resolve("cgroup.conf"), "mine\n");

    assertThat(slurm("--out", folder.toString()).status()).isEqualTo(2);
    assertThat(folder.toFile().list()).containsExactly("cgroup.conf");
    assertThat(slurm("--out", folder.toString(), "--force").status()).isZero();
    assertThat(folder.toFile().list()).hasSize(8);
  }

  @Test
  void diffShowsTheChangeAndWritesNothing() {
    slurm("--nodes", "a", "--out", folder.toString());

    assertThat(slurm("--nodes", "a", "--out", folder.toString(), "--diff").out()).isEmpty();
    assertThat(slurm("--nodes", "b", "--out", folder.toString(), "--diff").out())
        .contains("b: has no node line", "\n-NodeName=a CPUs=16", "\n+NodeName=b CPUs=16");
    assertThat(folder.resolve("nodes.conf")).content().contains("NodeName=a ");
  }

  @ParameterizedTest
  @ValueSource(strings = {"a\nNodeName=b", "a Weight=1", "a#", "", "n[1-999999999]"})
  void aHostListCannotAddAKeyOrALine(String nodes) {
    Run run = slurm("--nodes", nodes);

    assertThat(run.status()).isEqualTo(2);
    assertThat(run.out()).isEmpty();
  }

  @Test
  void aFleetGoesOnPastABadNodeAndNamesIt() throws IOException {
    Files.copy(
        Path.of(Run.testdata("machines/qemu-2s4c2t-4gpu.tar.gz")), folder.resolve("n1.tar.gz"));
    Files.copy(folder.resolve("n1.tar.gz"), folder.resolve("n2.tar.gz"));
    assertThat(Run.of("slurm", "--fleet", folder.toString()).out())
        .contains("NodeName=n[1-2] CPUs=16");

    Files.copy(folder.resolve("n1.tar.gz"), folder.resolve("n2 (copy).tar.gz"));
    Run run = Run.of("slurm", "--fleet", folder.toString());

    assertThat(run.out()).contains("NodeName=n[1-2] CPUs=16");
    assertThat(run.err()).contains("'n2 (copy)' cannot be a name");
  }
}
