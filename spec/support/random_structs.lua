-- Seeded structs: each one's C++, a value for it as a table, the statements and the initialiser that give it that value,
-- and the condition that it has it.
local new_random = require "spec.support.random"

-- stylua: ignore
local integers = {
  { "signed char", 8, true }, { "unsigned char", 8 }, { "short", 16, true }, { "unsigned short", 16 }, { "int", 32, true },
  { "unsigned", 32 }, { "long long", 64, true }, { "unsigned long long", 64 },
}

-- CUDA's compilers and GCC disagree on a packed struct that has a base, a bit-field, an alignas or a derived struct in it,
-- and an older NVRTC drops an anonymous struct. Those are drawn only `with_disputed`. A union then has its first member
-- set, so that each statement is also the next value of an initialiser.
return function(seed, with_disputed)
  local is_tame, has_base = false, false -- of the struct that is being drawn
  local random, names = new_random(seed), 0
  local made, small = {}, {}

  local function fresh(letter)
    names = names + 1
    return letter .. names
  end

  local function scalar(text, draw)
    return {
      text = text,
      leaves = 1,
      value = function(place, code)
        local value, literal = draw()
        code[#code + 1] = { place = place, literal = ("(%s)%s"):format(text, literal or tostring(value)) }
        return value
      end,
    }
  end

  local function integer(row, bits)
    bits = math.min(bits or row[2], 44) -- JSON keeps 14 digits
    return scalar(row[1], function()
      local value = (random.below(2 ^ 26) * 2 ^ 26 + random.below(2 ^ 26)) % 2 ^ bits
        - (row[3] and 2 ^ (bits - 1) or 0)
      return value, ("%.0fLL"):format(value)
    end)
  end

  local function floating(text)
    return scalar(text, function()
      local quarters = random.below(8000) - 4000
      return quarters / 4, ("(%d / 4.0)"):format(quarters)
    end)
  end

  local function array(item, count, places)
    return {
      leaves = item.leaves * count,
      text = item.text,
      suffix = ("[%d]%s"):format(count, item.suffix or ""),
      value = function(place, code)
        local values = {}
        for index = 1, count do
          values[index] = item.value(place .. (places and places[index] or ("[%d]"):format(index - 1)), code)
        end
        return values
      end,
    }
  end

  local function vector()
    local lanes = 2 + random.below(3)
    local whole = array(floating "float", lanes, { ".x", ".y", ".z", ".w" })
    whole.text, whole.suffix = "float" .. lanes, nil
    return whole
  end

  local function some_type()
    local kind = random.below(12)
    if kind == 0 then
      return scalar("bool", function()
        return random.below(2) == 1
      end)
    elseif kind == 1 then
      return scalar("Mode", function()
        return random.below(3)
      end)
    elseif kind == 2 then
      return vector()
    elseif kind <= 4 then
      return floating(random.pick { "float", "double" })
    elseif kind <= 6 then
      local item = some_type()
      return item.leaves <= 6 and array(item, 1 + random.below(3)) or item
    end
    local nested = kind <= 8 and small[1] and random.pick(small)
    nested = not (is_tame and nested and nested.has_base) and nested
    has_base = has_base or nested and nested.has_base
    return nested or integer(random.pick(integers))
  end

  -- A member is its C++, and a function that puts its values into the table of its struct.
  local function named(type, before, after)
    local name = fresh "f"
    return {
      leaves = type.leaves,
      text = ("%s%s %s%s%s;"):format(before, type.text, name, type.suffix or "", after),
      set = function(values, place, code)
        values[name] = type.value(place .. "." .. name, code)
      end,
    }
  end

  local member

  local function body(is_union, is_inner)
    local members, texts, leaves = {}, {}, 0
    for index = 1, 1 + random.below(is_inner and 3 or 7) do
      members[index] = member(index == 1 or is_union, is_inner, is_union and index == 1 and with_disputed)
      texts[index], leaves = members[index].text, leaves + members[index].leaves
    end
    return {
      leaves = leaves,
      text = ("{ %s }"):format(table.concat(texts, " ")),
      set = function(values, place, code)
        for _, each in
          ipairs(is_union and { with_disputed and members[1] or random.pick(members) } or members)
        do
          each.set(values, place, code)
        end
      end,
    }
  end

  -- CUDA's compilers cannot initialise a bit-field of a union.
  function member(must_be_named, is_inner, starts_union)
    local kind, row = random.below(12), random.pick(integers)
    if is_tame and kind ~= 4 or starts_union then
      return named(some_type(), "", "")
    elseif kind <= 2 then
      local bits = random.below(5) == 0 and row[2] or 1 + random.below(row[2])
      return named(integer(row, bits), "", " : " .. bits)
    elseif kind == 3 and not must_be_named then
      local bits = random.pick { 0, row[2], 1 + random.below(row[2]) }
      return { leaves = 0, text = ("%s : %d;"):format(row[1], bits), set = function() end }
    elseif kind == 4 and not is_inner then
      local is_union = random.below(3) > 0 or not with_disputed
      local inner = body(is_union, true)
      inner.text = ("%s %s;"):format(is_union and "union" or "struct", inner.text)
      return inner
    elseif kind == 5 then
      return named(integer(row), ("alignas(%d) "):format(random.pick { 8, 16 }), "")
    end
    return named(some_type(), "", "")
  end

  local function struct()
    local name, is_union = fresh "S", random.below(10) == 0
    local base = not is_union and random.below(4) == 0 and small[1] and random.pick(small)
    base = base and not base.is_union and base
    local packing = random.below(8)
    is_tame = (packing == 0 or packing == 2) and not with_disputed
    base = not is_tame and base
    has_base = base
    local own = body(is_union)
    local head = ("%s %s%s%s"):format(
      is_union and "union" or "struct",
      packing == 0 and "__attribute__((packed)) " or packing == 1 and "alignas(32) " or "",
      name,
      base and " : " .. base.text or ""
    )
    local code = ("%s %s;\n"):format(head, own.text)
    local type = {
      text = name,
      is_union = is_union,
      has_base = has_base,
      leaves = own.leaves + (base and base.leaves or 0),
      code = packing == 2
          and ("#pragma pack(push, %d)\n%s#pragma pack(pop)\n"):format(random.pick { 1, 2, 4 }, code)
        or code,
    }
    function type.value(place, statements)
      local values = base and base.value(place, statements) or {}
      own.set(values, place, statements)
      return values
    end
    small[#small + 1] = type.leaves <= 8 and packing ~= 1 and type or nil
    return type
  end

  return function(count)
    for index = 1, count do
      local type, statements = struct(), {}
      local value = type.value("s", statements)
      local assignments, literals, comparisons = {}, {}, {}
      for at, statement in ipairs(statements) do
        assignments[at], literals[at] =
          ("%s = %s;"):format(statement.place, statement.literal), statement.literal
        comparisons[at] = ("%s == %s"):format(statement.place, statement.literal)
      end
      made[index] = {
        name = type.text,
        code = type.code,
        value = value,
        statements = table.concat(assignments, " "),
        condition = table.concat(comparisons, " && "),
        initializer = ("{ %s }"):format(table.concat(literals, ", ")),
      }
    end
    return made, "enum Mode { off, slow, fast };\n"
  end
end
