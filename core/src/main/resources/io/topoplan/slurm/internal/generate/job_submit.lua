-- Makes a job that asks only for GPUs wait for the cores beside them. Without this, Slurm silently
-- gives it cores on the far socket whenever the near ones are busy.
--
-- Jobs that say how many CPUs or tasks they want are left alone, as are those that use --gpus:
-- with binding enforced, Slurm would reject some of them and give others a whole socket.
--
-- If you have a job_submit.lua, copy topoplan_bind into it and call it from slurm_job_submit.

local function topoplan_bind(job, partitions)
  local function has(bit) return job.bitflags % (2 * bit) >= bit end

  local partition = job.partition
  for name, each in pairs(partitions) do
    if partition == nil and each.flag_default ~= 0 then partition = name end
  end
  if partition == nil then -- The cluster has no default, so the job would be rejected.
    partition = "@PARTITION@"
    job.partition = partition
  end
  -- Only this partition is known to have DefCpuPerGPU, which enforced binding needs.
  local ours = partition == "@PARTITION@"
  local wants_gpus = string.find(job.tres_per_node or "", "gpu", 1, true) ~= nil
  local names_cpus = job.cpus_per_task ~= slurm.NO_VAL16 or job.cpus_per_tres ~= nil
    or job.ntasks_per_node ~= slurm.NO_VAL16 or (job.num_tasks ~= slurm.NO_VAL and job.num_tasks > 1)
  local chose = has(slurm.GRES_ENFORCE_BIND) or has(slurm.GRES_DISABLE_BIND)

  if ours and wants_gpus and not names_cpus and not chose then
    job.bitflags = job.bitflags + slurm.GRES_ENFORCE_BIND
  end
end

function slurm_job_submit(job, partitions, uid)
  topoplan_bind(job, partitions)
  return slurm.SUCCESS
end

function slurm_job_modify(job, record, partitions, uid)
  return slurm.SUCCESS
end
