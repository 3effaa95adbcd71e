package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Real libpam judges the generated lines, in a private mount namespace that lacks Slurm's module.
 */
@Tag("root")
class PamIT {
  @TempDir Path folder;

  private boolean letsIn(String user, String lines) throws Exception {
    Files.writeString(
        folder.resolve("sshd"),
        "account required pam_permit.so\n"
            + lines.replace("pam_slurm_adopt.so", folder + "/missing.so"));
    Run run =
        Shell.run(
            folder,
            Map.of(),
            "unshare",
            "-m",
            "sh",
            "-c",
            "mount --bind . /etc/pam.d && exec pamtester sshd " + user + " acct_mgmt");
    assertThat(run.out()).startsWith("pamtester: ");
    return run.status() == 0;
  }

  @Test
  void aMissingModuleLocksOutUsersButNeverRoot() throws Exception {
    Run.of("slurm", Run.testdata("h100-vm"), "--out", folder + "/conf");
    String lines = Files.readString(folder.resolve("conf/pam_slurm_adopt.txt"));

    assertThat(letsIn("root", lines)).isTrue();
    assertThat(letsIn("nobody", lines)).isFalse();
    assertThat(letsIn("root", lines.replaceAll("(?m)^account sufficient.*", ""))).isFalse();
  }
}
