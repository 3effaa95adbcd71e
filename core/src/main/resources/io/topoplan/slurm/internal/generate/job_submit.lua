-- Lets a job that names only a GPU count get linked GPUs and its share of cores. It works alone, as
-- job_submit.lua, or after a site's own script that loads it with dofile.

-- For each partition: the GPUs of a node and of a socket; the cores, threads and MiB for each GPU;
-- whether it matters which GPUs of a node a job gets; and the GPUs' types. Jobs in other partitions
-- are left alone.
local PARTITIONS = {
@PARTITIONS@}
-- Where jobs go that name no partition, if the cluster has no default.
local FOR_GPU_JOBS, FOR_OTHER_JOBS = @FOR_GPU_JOBS@, @FOR_OTHER_JOBS@
-- Whether SelectTypeParameters has ENFORCE_BINDING_GRES.
local BINDS_EVERY_JOB = @BINDS_EVERY_JOB@

-- The flag that --cpus-per-task sets, from slurm.h. It turns DefCpuPerGPU off for a job.
local JOB_CPUS_SET = 2 ^ 15

local function text(value) return value ~= "" and value or nil end
local function short(value) return value ~= slurm.NO_VAL16 and value or nil end
local function long(value) return value ~= slurm.NO_VAL and value or nil end
local function has_flag(job, flag) return job.bitflags % (2 * flag) >= flag end

-- Returns a job's request for GPUs, such as "gres/gpu:v100:2,gres/nic" in tres_per_node, in parts.
-- Its count is nil if the job asks for GPUs in several ways. Releases write "gres:" or "gres/".
local function gpu_request(job)
  local request
  for _, field in ipairs({ "tres_per_node", "tres_per_job", "tres_per_task", "tres_per_socket" }) do
    local others = {}
    for item in string.gmatch(job[field] or "", "[^,]+") do
      if not string.find(item .. ":", "^gres[:/]gpu[:=]") then
        others[#others + 1] = item
      elseif request then
        request.count = nil
      else
        local name, count = string.match(item, "^(.*)[:=](%d+)$")
        request = { field = field, name = name or item, count = tonumber(count or 1), others = others }
      end
    end
  end
  return request
end

-- Returns those of these partitions whose nodes have the GPUs, or all of them if none has.
local function that_fit(names, request)
  local wanted = string.match(request.name, "^gres.gpu:(.+)")
  local fitting = {}
  for name in string.gmatch(names, "[^,]+") do
    local each = PARTITIONS[name]
    if not (each and each.types) or (
      (not wanted or string.find("," .. each.types .. ",", "," .. wanted .. ",", 1, true))
      and (request.field ~= "tres_per_node" or (request.count or 0) <= each.gpus)) then
      fitting[#fitting + 1] = name
    end
  end
  return text(table.concat(fitting, ",")) or names
end

local function partition_names(job, partitions, request)
  if text(job.partition) then return job.partition end
  for name, each in pairs(partitions) do
    if each.flag_default ~= 0 then return name end
  end
  local ours = request and FOR_GPU_JOBS and that_fit(FOR_GPU_JOBS, request) or FOR_OTHER_JOBS
  if ours then job.partition = ours end
  return ours
end

-- Returns the least that any of these partitions offers, or nil if one is not listed above.
local function common_share(names)
  local share
  for name in string.gmatch(names or "", "[^,]+") do
    local each = PARTITIONS[name]
    if not each then return nil end
    share = share or { threads = each.threads, memory = each.memory }
    share.varies = share.varies or share.threads ~= each.threads or share.memory ~= each.memory
    for _, key in ipairs({ "gpus", "socket_gpus", "cores", "threads", "memory" }) do
      share[key] = math.min(share[key] or math.huge, each[key] or 0)
    end
    share.links = share.links or each.links
  end
  return share
end

local function task_count(job)
  return long(job.num_tasks) or (short(job.ntasks_per_node) or 1) * (long(job.min_nodes) or 1)
end

-- Returns the job's GPUs on all its nodes, if it gets the fewest nodes that it accepts.
local function gpu_count(job, request)
  if request.field == "tres_per_job" then return request.count end
  return request.count * (request.field == "tres_per_task" and task_count(job) or long(job.min_nodes) or 1)
end

-- Returns how many CPUs fit in a GPU's share, as this job counts CPUs and memory.
local function cpus_for_each_gpu(job, share)
  local whole_cores = job.threads_per_core == 1 or job.ntasks_per_core == 1
  local cpus = whole_cores and share.cores or share.threads
  local memory = job.min_mem_per_cpu or 0
  return memory > 0 and math.min(cpus, math.floor(share.memory / memory)) or cpus
end

-- Returns how many CPUs the job asks for with each GPU, whatever the default.
local function cpus_asked_for(job, request)
  local per_gpu = tonumber(string.match(job.cpus_per_tres or "", "%d+$") or 0)
  local per_task = short(job.cpus_per_task) or 1
  if short(job.ntasks_per_tres) then return math.max(per_gpu, job.ntasks_per_tres * per_task) end
  local cpus = math.max(task_count(job) * per_task, (short(job.pn_min_cpus) or 1) * (long(job.min_nodes) or 1))
  return math.max(per_gpu, cpus / math.max(gpu_count(job, request), 1))
end

local function set_cpus_per_task(job, cpus)
  job.cpus_per_task = cpus
  if not has_flag(job, JOB_CPUS_SET) then job.bitflags = job.bitflags + JOB_CPUS_SET end
end

-- Fits DefCpuPerGPU to the job. As it is, Slurm refuses some jobs that want whole cores, much
-- memory for each CPU or many tasks, and gives others twice their share.
local function fit_default_cpus(job, request, share)
  if share.threads == 0 or text(job.cpus_per_tres) or short(job.cpus_per_task) then return end
  local cpus = cpus_for_each_gpu(job, share)
  if request.count and cpus_asked_for(job, request) > cpus then
    -- From 24.11, one task never gets a --mincpus that is larger than its GPU's socket.
    local alone = task_count(job) <= (long(job.min_nodes) or 1) and not short(job.ntasks_per_tres)
    set_cpus_per_task(job, alone and short(job.pn_min_cpus) or 1)
  elseif short(job.ntasks_per_socket) then
    -- Slurm finds no room for such tasks if it must give them CPUs for each GPU, or several each.
    set_cpus_per_task(job, 1)
  elseif request.count and job.threads_per_core == 1 and task_count(job) > 1
    and string.find(request.name, "^gres:") then
    -- The releases that spell it so would never start this job with CPUs for each GPU.
    local gpus_for_each = math.min(gpu_count(job, request) / task_count(job), share.gpus / (short(job.ntasks_per_node) or 1))
    set_cpus_per_task(job, math.max(1, math.floor(cpus * gpus_for_each)))
  elseif cpus > 0 and (cpus < share.threads or share.varies) then
    job.cpus_per_tres = string.match(request.name, "^gres.gpu") .. ":" .. cpus
  end
end

-- From 24.11, a job that may run in several partitions keeps the first one's defaults in the others,
-- and waits for ever where they do not fit.
local function fit_default_memory(job, request, share)
  if share.varies and share.memory > 0
    and not (text(job.mem_per_tres) or job.min_mem_per_node or job.min_mem_per_cpu) then
    job.mem_per_tres = string.match(request.name, "^gres.gpu") .. ":" .. share.memory
  end
end

-- Returns whether the job asks for one node, or leaves that open and fits in one.
local function is_for_one_node(job, request, gpus, share)
  if job.max_nodes == 1 then return true end
  local tasks = task_count(job)
  if (long(job.min_nodes) or 1) > 1 or long(job.max_nodes) or string.find(job.req_nodes or "", "[,[]")
    or tasks > (short(job.ntasks_per_node) or tasks) then
    return false
  end
  return (request.field == "tres_per_node" and tasks == 1 and not short(job.ntasks_per_tres))
    or (gpus <= share.gpus and not text(job.mem_per_tres)
      and cpus_asked_for(job, request) <= cpus_for_each_gpu(job, share))
end

-- Asks outright for the CPUs that come with a job's GPUs. Slurm 26.05 counts the GPUs of nodes that
-- it has passed over towards --gpus, then sets too few cores aside, and leaves the job waiting.
local function state_cpus(job, gpus, share)
  if short(job.cpus_per_task) or short(job.ntasks_per_tres) then return end
  local each = tonumber(string.match(job.cpus_per_tres or "", "%d+$") or share.threads)
  job.pn_min_cpus = math.max(short(job.pn_min_cpus) or 1, gpus * each)
end

-- Asks for a one-node job's GPUs as --nodes=1 --gpus=N would. Only then does Slurm look for the
-- best-linked of the free GPUs. Without --nodes it may take them from several nodes.
local function keep_together(job, request, share)
  local field = request.field
  if not request.count or field == "tres_per_socket" then return end
  local gpus = gpu_count(job, request)
  if gpus < 1 or gpus * task_count(job) < 2 or not is_for_one_node(job, request, gpus, share) then return end
  -- Before 26.05, enforced binding refuses --gpus for more than one socket has.
  if (BINDS_EVERY_JOB or has_flag(job, slurm.GRES_ENFORCE_BIND)) and gpus > share.socket_gpus then return end
  job.min_nodes, job.max_nodes = 1, 1
  if share.links and gpus > 1 and field ~= "tres_per_job" and not text(job.tres_per_job) then
    job[field] = table.concat(request.others, ",")
    job.tres_per_job = request.name .. ":" .. gpus
    state_cpus(job, gpus, share)
  end
end

local sites_own = slurm_job_submit

function slurm_job_submit(job, partitions, uid)
  local verdict = slurm.SUCCESS
  if sites_own then verdict = sites_own(job, partitions, uid) end
  if verdict ~= slurm.SUCCESS then return verdict end
  local request = gpu_request(job)
  local share = common_share(partition_names(job, partitions, request))
  if request and share then
    fit_default_cpus(job, request, share)
    keep_together(job, request, share)
    fit_default_memory(job, request, share)
  end
  return verdict
end

slurm_job_modify = slurm_job_modify or function() return slurm.SUCCESS end
