package io.topoplan.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConfigFileTest {
  @TempDir Path folder;

  private ConfigFile read(String text) throws Exception {
    return ConfigFile.read(Files.writeString(folder.resolve("slurm.conf"), text));
  }

  @Test
  void followsIncludesDefaultsAndContinuationsInAnyCase() throws Exception {
    Files.writeString(
        folder.resolve("big.conf"),
        "\ufeffnodename=gpu[1-2] \\\r\n"
            + "  Gres=gpu:4 # four\r\n"
            + "NODENAME=gpu3 sockets = 4 Reason=\"a \\# b\"\r\n");

    ConfigFile conf =
        read(
            "ClusterName=Big SlurmUser=a\n"
                + "NodeName=DEFAULT Sockets=2\n\n"
                + "INCLUDE %c.conf\n"
                + "slurmuser=b\n");

    assertThat(conf.setting("SlurmUser")).contains("b");
    assertThat(conf.setting("Sockets")).isEmpty();
    assertThat(conf.lines().get(1))
        .asString()
        .endsWith("big.conf:1: {nodename=gpu[1-2], gres=gpu:4, sockets=2}");
    assertThat(conf.lines().get(2))
        .asString()
        .endsWith("big.conf:3: {nodename=gpu3, sockets=4, reason=a # b}");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "Name=gpu Cores 0-3|expected Key=value, not 'Cores 0-3'",
        "Include slurm.conf|include itself",
        "Include gone.conf|no such file",
        "NodeName=n[1-999999999]|at most 100000"
      })
  void faultsNameTheirLine(String line, String cause) {
    assertThatThrownBy(() -> read("# first\n" + line + "\n"))
        .hasMessageContaining("slurm.conf:2: ")
        .hasMessageContaining(cause);
  }
}
