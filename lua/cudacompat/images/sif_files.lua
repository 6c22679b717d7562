-- Takes single files out of a SIF, with the site's unsquashfs. Nothing in the image is run.
local core = require "cudacompat.base.core"
local files = require "cudacompat.base.files"
local lists = require "cudacompat.base.lists"
local paths = require "cudacompat.base.paths"

local sif_files = {}

local SECONDS, MOST_BYTES, LISTING_MEGABYTES = 600, 16 * 2 ^ 30, 256
local MAGIC_AT, DESCRIPTORS_FIELD, DESCRIPTOR_SIZE, OFFSET_FIELD, MOST_DESCRIPTORS = 32, 96, 585, 17, 48
local LENGTH_FIELD = 40 -- of a SquashFS

---@param file file*
---@param at number
---@param size integer
---@return string
local function bytes_at(file, at, size)
  return at < 2 ^ 53 and file:seek("set", at) and file:read(size) or ""
end

---@param file file*
---@param at number
---@return number
local function number_at(file, at)
  local bytes, number = bytes_at(file, at, 6), 0
  for index = #bytes, 1, -1 do
    number = number * 256 + bytes:byte(index)
  end
  return number
end

---@param path string
---@return number|false|nil offset of its SquashFS; false for an image that has no whole one, and nil for another file
function sif_files.offset(path)
  local file = io.open(path, "rb")
  if not file then
    return nil
  end
  local found = bytes_at(file, 0, 4) == "hsqs" and 0 or nil ---@type number|false|nil
  if bytes_at(file, MAGIC_AT, 9) == "SIF_MAGIC" then
    for index = 0, MOST_DESCRIPTORS - 1 do
      local offset =
        number_at(file, number_at(file, DESCRIPTORS_FIELD) + index * DESCRIPTOR_SIZE + OFFSET_FIELD)
      found = found or bytes_at(file, offset, 4) == "hsqs" and offset
    end
  end
  found = found and found + number_at(file, found + LENGTH_FIELD) <= (file:seek "end" or 0) and found
  file:close()
  return found
end

---Apptainer carries its own.
---@return string? path
local function unsquashfs()
  local runtime = paths.program "apptainer" or paths.program "singularity"
  local own = runtime
    and paths.beside(core.real_path(runtime) or runtime, "../libexec/apptainer/bin/unsquashfs")
  return lists.find(lists.present(paths.program "unsquashfs", own, "/usr/sbin/unsquashfs"), core.file_kind)
end

---@class cudacompat.OpenImage
---@field root string a folder that has the files which were taken
---@field sizes table<string, number> of all its regular files, by their paths from its root
---@field take fun(wanted: string[]): string? a problem
---@field close fun()

---@param path string
---@return cudacompat.OpenImage? image
---@return string? problem
function sif_files.open(path)
  local offset, program = sif_files.offset(path), core.os == "linux" and unsquashfs()
  if not offset then
    return nil, path .. " holds no whole SquashFS; it is truncated, encrypted, or made of OCI layers"
  elseif not program then
    return nil, ("reading %s needs unsquashfs, which squashfs-tools and Apptainer have on Linux"):format(path)
  end
  local start, image, sizes = { program, "-o", ("%.0f"):format(offset) }, core.real_path(path), {}
  local temporary, failure = core.temporary_folder()
  if not temporary then
    return nil, failure
  end
  local folder, close = temporary.path, temporary.close
  local listing = folder .. "/listing" -- it is longer than core.run gives back
  core.run(
    lists.join({ "/bin/sh", "-c", 'exec "$@" >"$0"', listing }, start, { "-d", "", "-lln", image }),
    SECONDS
  )
  for size, name in
    (files.read(listing, LISTING_MEGABYTES) or ""):gmatch "\n%-%S+ +%S+ +(%d+) %S+ %S+ /([^\n]*)"
  do
    sizes[name] = tonumber(size)
  end
  if not next(sizes) then
    close()
    return nil,
      ("%s cannot be listed; it is damaged, or its list of files is over the limit of %d MB"):format(
        path,
        LISTING_MEGABYTES
      )
  end
  local function take(wanted)
    local total = 0
    for _, name in ipairs(wanted) do
      total = total + sizes[name]
    end
    if total > MOST_BYTES then
      return ("the files to read in %s are over the limit of 16 GB"):format(path)
    end
    local problem = wanted[1] and files.write(folder .. "/wanted", table.concat(wanted, "\n") .. "\n")
    if wanted[1] and not problem then
      core.run(
        lists.join(
          start,
          lists.words "-f -no-xattrs -no-wildcards -no-progress -d",
          { folder .. "/root", "-ef", folder .. "/wanted", image }
        ),
        SECONDS
      )
    end
    local lost = lists.find(wanted, function(name)
      return core.file_size(("%s/root/%s"):format(folder, name)) ~= sizes[name]
    end)
    return problem
      or lost
        and ("%s cannot be taken out of %s; the image is damaged, or the disk is full"):format(lost, path)
  end
  return { root = folder .. "/root", sizes = sizes, take = take, close = close }
end

return sif_files
