-- Rules for the GPU layer: whether there is one, and whether this process may see it.
local core = require "cudacompat.base.core"
local facts = require "cudacompat.model.facts"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"

local shell = lazy "cudacompat.base.shell"
local visibility = lazy "cudacompat.model.visibility"

---@type cudacompat.Rule
local function presence(snapshot, found, question)
  local present, host = facts.has_gpu(snapshot), facts.host(snapshot)
  if present == false then
    found {
      code = "no-gpu",
      severity = question.require_gpu and "error" or "info",
      verdict = "limited",
      summary = question.require_gpu and "There is no NVIDIA GPU here, and one is required."
        or "There is no NVIDIA GPU here: CUDA code can be built, but not run.",
      evidence = lists.present(
        host.platform == "wsl"
            and "WSL gets its GPU from NVIDIA's Windows driver, and none is passed through."
          or snapshot.cards
            and not snapshot.cards[1]
            and "The PCI bus has no NVIDIA display or 3D controller.",
        snapshot.cards
          and snapshot.cards[1]
          and "Every NVIDIA card is set aside for a virtual machine (vfio-pci).",
        facts.failure(snapshot).code == core.results.NO_DEVICE
          and ("%s reports no device."):format(snapshot.driver.path or "The driver")
      ),
    }
  elseif present == nil and question.whole_machine and not facts.failure(snapshot).call then
    found {
      code = "gpu-unknown",
      severity = "info",
      verdict = "unknown",
      summary = "It is not known whether there is a GPU.",
      evidence = {
        "The PCI bus was not seen and no driver answered; `lspci -d 10de:` on the host would decide it.",
      },
    }
  end
end

---@type cudacompat.Rule
local function masking(snapshot, found)
  local value, all = snapshot.variables.CUDA_VISIBLE_DEVICES, snapshot.unmasked_gpus
  local visible = #(snapshot.gpus or {})
  local refused = facts.failure(snapshot).code == core.results.INVALID_DEVICE
  local hides_none = all and visible >= #all
  if not (snapshot.gpus or refused) or facts.has_gpu(snapshot) == false or hides_none then
    return
  end
  local sentence, faulty = visibility.explain(value, all)
  if not all and not faulty and visible > 0 then
    return
  end
  local in_job = facts.variable(snapshot, "SLURM_JOB_ID")
  found {
    code = "gpus-hidden",
    severity = visible == 0 and "error" or faulty and "warning" or "info",
    summary = visible == 0 and "CUDA_VISIBLE_DEVICES hides every GPU."
      or ("CUDA_VISIBLE_DEVICES leaves %d of the %s GPUs visible."):format(
        visible,
        all and #all or "machine's"
      ),
    evidence = { sentence },
    fixes = function()
      if in_job then
        return lists.present(visible == 0 and {
          summary = "Ask Slurm for a GPU, as with --gres=gpu:1, and leave the variable to it.",
          cost = "setting",
        })
      end
      return lists.present((visible == 0 or faulty) and {
        summary = "Unset it, which shows every GPU.",
        cost = "setting",
        variables = { CUDA_VISIBLE_DEVICES = false },
        edits = all and { { path = { "gpus" }, value = all }, { path = { "driver", "failure" } } },
      })
    end,
  }
end

---@type cudacompat.Rule
local function fabric(snapshot, found)
  if facts.failure(snapshot).code == core.results.SYSTEM_NOT_READY then
    found {
      code = "fabric-manager-down",
      severity = "error",
      summary = "The driver is waiting for the NVSwitch fabric, which NVIDIA's fabric manager sets up.",
      evidence = { ("cuInit returned %d, system not yet initialized."):format(core.results.SYSTEM_NOT_READY) },
      fixes = function()
        local version = facts.driver_version(snapshot)
        return {
          {
            summary = ("Start the fabric manager. Its version must be exactly the driver's%s."):format(
              version and ", " .. version or ""
            ),
            cost = "package",
            sh = "sudo systemctl enable --now nvidia-fabricmanager",
          },
        }
      end,
    }
  end
end

---@type cudacompat.Rule
local function compute_mode(snapshot, found)
  local closed = lists.filter(snapshot.gpus, function(gpu)
    return gpu.prohibited
  end)
  found {
    code = "gpu-unavailable",
    severity = #closed == #snapshot.gpus and "error" or "warning",
    summary = ("The compute mode is Prohibited on %d of the %d GPUs, so no program can use them."):format(
      #closed,
      #snapshot.gpus
    ),
    fixes = function()
      local opened = lists.map(snapshot.gpus, function(gpu)
        return maps.without(gpu, "prohibited")
      end)
      local addresses = lists.filter_map(closed, function(gpu)
        return gpu.pci
      end)
      return {
        {
          summary = "Set it back to Default, unless a scheduler manages it.",
          cost = "setting",
          sh = "sudo nvidia-smi --compute-mode=DEFAULT"
            .. (addresses[1] and " --id=" .. shell.quote(table.concat(addresses, ",")) or ""),
          edits = { { path = { "gpus" }, value = opened } },
        },
      }
    end,
  }
end

return { presence = presence, masking = masking, fabric = fabric, compute_mode = compute_mode }
