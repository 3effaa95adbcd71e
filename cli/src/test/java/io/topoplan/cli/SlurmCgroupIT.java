package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.model.CpuSet;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A real kernel judges the generated files: each job's cpuset, and the device files that it may
 * open.
 */
@Tag("vm")
class SlurmCgroupIT {
  @Test
  void eachJobIsConfinedBesideItsGpuAndNoneCanOpenOneThatIsLeftOut(@TempDir Path folder)
      throws Exception {
    Files.writeString(
        folder.resolve("job.sh"),
        """
        open=
        for i in 0 1 2 3; do [[ $( { : </dev/nvidia$i; } 2>&1) == *"not permitted"* ]] || open+=$i; done
        echo "$open $(cat /sys/fs/cgroup$(sed 's/^0:://; s|/step_.*||' /proc/self/cgroup)/cpuset.cpus.effective)" >/tmp/job.$SLURM_JOB_ID
        until files=(/tmp/job.*); [[ ${#files[@]} == 3 ]]; do sleep 1; done
        """);
    // Like the real one, it lists the GPUs whose device files it may open.
    Files.writeString(
        folder.resolve("nvidia-smi"),
        """
        #!/bin/bash
        i=0
        for bus in 23 24 83 84; do
          [[ $( { : </dev/nvidia$i; } 2>&1) == *"not permitted"* ]] || echo "00000000:$bus:00.0"
          i=$((i + 1))
        done
        """);

    // A rank on one core, and beside it an audit that knows only the job's id.
    Files.writeString(
        folder.resolve("audited.sh"),
        """
        core=$(grep -oP 'Cpus_allowed_list:\\s+\\K\\d+' /proc/self/status)
        env -i LOCAL_RANK=0 CUDA_VISIBLE_DEVICES=0 taskset -c "$core" sleep 300 &
        topoplan audit --job "$SLURM_JOB_ID" --scope job --fail-on never --format json >audit.json
        kill $!
        """);

    Shell.inVm(
        folder,
        "split",
        """
        topoplan slurm --assume-minors --leave-out GPU3 --new-cluster lab --out conf
        mkdir -p /etc/slurm
        cp conf/{nodes.conf,cluster.conf,job_submit.lua} /etc/slurm
        cp conf/{slurm.conf,gres.conf} .
        # The guest has no systemd and no network, and is slow.
        { cat conf/cgroup.conf; echo CgroupPlugin=cgroup/v2; echo IgnoreSystemd=yes; } >cgroup.conf
        printf '%s\\n' MessageTimeout=100 SlurmctldLogFile=/var/log/slurmctld.log SlurmdLogFile=/var/log/slurmd.log >slurm.extra.conf
        install -d -o slurm /var/lib/slurm/slurmctld
        install -d /var/lib/slurm/slurmd
        install -D nvidia-smi /tmp/bin/nvidia-smi
        PATH=/tmp/bin:$PATH
        bash slurm-in-vm.sh bash -c '
          for i in 1 2 3; do timeout 300 srun --gres=gpu:1 bash job.sh & done; wait
          timeout 300 srun --gres=gpu:1 -c4 bash audited.sh
          timeout 300 srun --gres=gpu:1 sh -s 1 numa <conf/check_job.sh | tee checked'
        taskset -c 0 sh -s 1 numa <conf/check_job.sh >unconfined || echo "status $?" >>unconfined
        sort /tmp/job.* >jobs
        """);

    List<String[]> jobs =
        Files.readAllLines(folder.resolve("jobs")).stream().map(line -> line.split(" ")).toList();
    assertThat(jobs).map(job -> job[0]).containsExactly("0", "1", "2");
    assertThat(CpuSet.parse(jobs.get(0)[1] + "," + jobs.get(1)[1])).hasToString("0-3,8-11");
    assertThat(CpuSet.parse(jobs.get(2)[1])).hasToString("4-5,12-13");
    assertThat(folder.resolve("audit.json"))
        .content()
        .contains("{\"rule\": \"rank-cpu-starved\", \"level\": \"error\"");
    assertThat(folder.resolve("checked")).content().startsWith("ok: 1 GPU");
    assertThat(folder.resolve("unconfined"))
        .content()
        .contains("83:00.0 is beside 4-7,12-15", "can open 4 GPUs, not 1", "status 1");
  }
}
