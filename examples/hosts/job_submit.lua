package.path = package.path:gsub("%./%?%.lua;", "") -- Lua 5.1 looks in the current folder first
local cuda = require("cudacompat.hosts.slurm").new()

function slurm_job_submit(job, partitions, uid)
  return cuda.submit(job, partitions, uid)
end

function slurm_job_modify(job, record, partitions, uid)
  return cuda.modify(job, record, partitions, uid)
end
