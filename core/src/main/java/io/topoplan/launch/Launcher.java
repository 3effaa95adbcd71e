package io.topoplan.launch;

/** What a plan can be written for. See docs/launching.md for how each is run. */
public enum Launcher {
  /** A script to put between any launcher and the command. It finds its rank, and binds it. */
  WRAPPER,
  /** A script that runs srun inside an allocation. */
  SRUN,
  /** A batch script. */
  SBATCH,
  /** As {@link #SRUN}, under the name and older spelling used on Tianhe. */
  YHRUN,
  /** As {@link #SBATCH}, for Tianhe. */
  YHBATCH,
  /** A rankfile that Open MPI 4 and 5 both take. */
  OPENMPI,
  /** An Open MPI hostfile. */
  HOSTFILE,
  /** A script that runs Open MPI's mpirun, 4 or 5, with that rankfile. */
  MPIRUN,
  /** A script that runs MPICH's mpiexec. */
  MPICH,
  /** A script that runs Hyper MPI's mpirun under Huawei's Donau scheduler. */
  DONAU,
  /** A script that starts the rank named by its first argument under numactl. */
  NUMACTL,
  /** As {@link #NUMACTL}, in a cgroup v2 cpuset. */
  CGROUP,
  /** As {@link #NUMACTL}, in a systemd scope. */
  SYSTEMD,
  /** As {@link #NUMACTL}, in a Docker container. */
  DOCKER,
  /** Command lines for GROMACS. */
  GROMACS,
  /** Shell lines that set each rank's environment, and bind nothing. */
  ENV,
  /**
   * A file for {@code SLURM_HOSTFILE} and {@code srun -m arbitrary}: line i is the host of rank i.
   */
  SLURM_HOSTFILE,

  /**
   * A script that starts torchrun on each host: by itself inside a Slurm job, and else when it is
   * run there.
   */
  TORCHRUN,

  /** The same with DeepSpeed's launcher. */
  DEEPSPEED,
  /** A Compose file with the job as one service, whose command gets all its GPUs. */
  COMPOSE,
  /** The same as a systemd unit. */
  SYSTEMD_UNIT
}
