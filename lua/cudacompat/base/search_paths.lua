-- Lua's default paths lead to the current folder. Under a host, that folder is whatever a user has gone to.
local search_paths = {}

---Call it before anything else is required.
function search_paths.leave_out_current_folder()
  for _, field in ipairs { "path", "cpath" } do
    package[field] = (";" .. package[field]):gsub(";%.?/?%?[^;]*", ""):sub(2)
  end
end

return search_paths
