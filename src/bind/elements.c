#include "bind/elements.h"

#include "base/text.h"
#include "bind/handles.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define LARGEST_EXACT 0x1p53

enum { LUAJIT_CDATA = 10 };

static const struct element elements[] = {
    {"int8", 1, ELEMENT_SIGNED, {0}},
    {"uint8", 1, ELEMENT_UNSIGNED, {0}},
    {"int16", 2, ELEMENT_SIGNED, {0}},
    {"uint16", 2, ELEMENT_UNSIGNED, {0}},
    {"int32", 4, ELEMENT_SIGNED, {0}},
    {"uint32", 4, ELEMENT_UNSIGNED, {0}},
    {"int64", 8, ELEMENT_SIGNED, {0}},
    {"uint64", 8, ELEMENT_UNSIGNED, {0}},
    {"bool", 1, ELEMENT_BOOL, {0}},
    {"pointer", 8, ELEMENT_POINTER, {0}},
    {"float", 4, ELEMENT_FLOAT, {0}},
    {"double", 8, ELEMENT_FLOAT, {0}},
    {"half", 2, ELEMENT_FLOAT, {5, 10, false}},
    {"bfloat16", 2, ELEMENT_FLOAT, {8, 7, false}},
    {"float8_e4m3", 1, ELEMENT_FLOAT, {4, 3, true}},
    {"float8_e5m2", 1, ELEMENT_FLOAT, {5, 2, false}},
};

/* Both processors are little-endian, so a narrow integer is the start of a wide one. */
union value {
  uint64_t bits;
  uint16_t narrow;
  float single;
  double full;
};

/* With a size that the compiler knows, each of these is one instruction. */
static void copy_element(void *to, const void *from, size_t size) {
  size == 8   ? memcpy(to, from, 8)
  : size == 4 ? memcpy(to, from, 4)
  : size == 2 ? memcpy(to, from, 2)
              : memcpy(to, from, 1);
}

const struct element *element_named(const char *name) {
  for (size_t i = 0; i < COUNT_OF(elements); i++)
    if (text_equal(elements[i].name, name))
      return &elements[i];
  return NULL;
}

const char *describe_value(lua_State *L, int index) {
  if (lua_type(L, index) == LUA_TNUMBER) {
    lua_pushvalue(L, index);
    luaL_gsub(L, lua_tostring(L, -1), ",", "."); /* as in source, whatever the host's locale */
    lua_remove(L, -2);
    return lua_tostring(L, -1);
  }
  if (lua_type(L, index) == LUA_TSTRING)
    return lua_pushfstring(L, "a string of %d bytes", (int)lua_rawlen(L, index));
  if (test_handle(L, index, &buffer_class))
    return lua_pushfstring(L, "a buffer");
  return lua_pushfstring(L, lua_isnoneornil(L, index) ? "nil" : "a %s", luaL_typename(L, index));
}

/* Lua's API cannot see into cdata, but LuaJIT spells out its type and value. Pushes that. */
static const char *cdata_text(lua_State *L, int index) {
  bool has_text = lua_type(L, index) == LUAJIT_CDATA && luaL_callmeta(L, index, "__tostring");
  return has_text ? lua_tostring(L, -1) : NULL;
}

static bool to_c_integer(lua_State *L, int index, uint64_t *bits, bool *negative) {
  int top = lua_gettop(L);
  const char *text = cdata_text(L, index);
  bool is_integer = text && text_ends(text, "LL") && !text_after(text, "cdata");
  *bits = is_integer ? strtoull(text, NULL, 10) : 0;
  *negative = is_integer && *text == '-';
  lua_settop(L, top);
  return is_integer;
}

const char *to_c_pointer(lua_State *L, int index, uint64_t *address) {
  const char *text = cdata_text(L, index), *end = text ? strstr(text, " *>: ") : NULL;
  if (!end)
    return NULL;
  *address = strtoull(strchr(end, ':') + 1, NULL, 16);
  lua_pushlstring(L, text + strlen("cdata<"), (size_t)(end - text) - strlen("cdata<"));
  return lua_tostring(L, -1);
}

uint64_t check_address(lua_State *L, int index) {
  uint64_t address = (uintptr_t)lua_touserdata(L, index);
  bool negative;
  if (!lua_islightuserdata(L, index) && !to_count(L, index, &address) &&
      !to_c_integer(L, index, &address, &negative) && !to_c_pointer(L, index, &address))
    luaL_error(L, "pointer must be a light userdata, an address or LuaJIT's pointer, not %s",
               describe_value(L, index));
  return address;
}

bool to_count(lua_State *L, int index, uint64_t *count) {
  bool negative;
  if (lua_isinteger(L, index)) {
    *count = (uint64_t)lua_tointeger(L, index);
    return *count <= (uint64_t)LARGEST_EXACT;
  }
  if (lua_type(L, index) != LUA_TNUMBER)
    return to_c_integer(L, index, count, &negative) && *count <= (uint64_t)LARGEST_EXACT;
  double number = lua_tonumber(L, index);
  *count = number >= 0 && number <= LARGEST_EXACT ? (uint64_t)(int64_t)number : 1;
  return (double)(int64_t)*count == number;
}

static const char *refuse(lua_State *L, int index, const char *reason) {
  return lua_pushfstring(L, "%s %s", describe_value(L, index), reason);
}

static uint64_t highest_of(const struct element *element) {
  return element->kind == ELEMENT_BOOL
             ? 1
             : UINT64_MAX >> (64 - 8 * element->size + (element->kind == ELEMENT_SIGNED));
}

static const char *refuse_range(lua_State *L, int index, const struct element *element) {
  char reason[128];
  uint64_t highest = highest_of(element);
  bool is_signed = element->kind == ELEMENT_SIGNED;
  (void)snprintf(reason, sizeof reason, "is outside the range %s%" PRIu64 " to %" PRIu64 "%s",
                 is_signed ? "-" : "", is_signed ? highest + 1 : 0, highest,
                 highest == UINT64_MAX ? "; all 64 bits can be given as a string, \"0x...\"" : "");
  return refuse(L, index, reason);
}

/* Lua has no numbers for the upper half of uint64, and 5.1 has none past 2^53. */
static bool read_hex(lua_State *L, int index, uint64_t *bits) {
  size_t length = 0;
  const char *digits = text_after(lua_tolstring(L, index, &length), "0x");
  *bits = digits ? strtoull(digits, NULL, 16) : 0;
  return digits && length > 2 && length <= 18 &&
         strspn(digits, "0123456789abcdefABCDEF") == length - 2;
}

static const char *to_integer(lua_State *L, int index, const struct element *element,
                              uint64_t *bits) {
  bool negative;
  if (lua_isinteger(L, index)) {
    lua_Integer integer = lua_tointeger(L, index);
    negative = integer < 0;
    *bits = (uint64_t)integer;
  } else if (lua_type(L, index) == LUAJIT_CDATA) {
    if (!to_c_integer(L, index, bits, &negative))
      return refuse(L, index, "is not a number");
  } else {
    double number = lua_tonumber(L, index);
    if (number != floor(number))
      return refuse(L, index, "is not a whole number");
    if (number >= 0x1p64 || number < -0x1p63)
      return refuse_range(L, index, element);
    if (LUA_VERSION_NUM < 503 && element->size == 8 && fabs(number) > LARGEST_EXACT)
      return refuse(
          L, index,
          "is past 2^53, where this Lua's numbers are not exact; give it as a string, \"0x...\"");
    negative = number < 0;
    *bits = negative ? (uint64_t)(int64_t)number : (uint64_t)number;
  }
  bool fits = (!negative || element->kind == ELEMENT_SIGNED) &&
              (negative ? ~*bits : *bits) <= highest_of(element);
  return fits ? NULL : refuse_range(L, index, element);
}

static const char *to_float(lua_State *L, int index, const struct element *element,
                            union value *value) {
  double number = lua_tonumber(L, index), rounded = number;
  if (element->size == sizeof value->full)
    value->full = number;
  else if (element->size == sizeof value->single)
    rounded = value->single = (float)number;
  else
    rounded = narrow_to_double(element->format,
                               value->narrow = narrow_from_double(element->format, number));
  if (isfinite(rounded) || isnan(number))
    return NULL;
  if (isnan(rounded))
    return refuse(L, index, "is too large for a type that has no infinity");
  return isinf(number) ? NULL : refuse(L, index, "is too large, and would become infinite");
}

const char *to_element(lua_State *L, int index, const struct element *element, void *to) {
  union value value = {0};
  const char *problem = NULL;
  int type = lua_type(L, index);
  if (type == LUA_TNUMBER && element->kind == ELEMENT_FLOAT)
    problem = to_float(L, index, element, &value);
  else if (type == LUA_TNUMBER || (type == LUAJIT_CDATA && element->kind != ELEMENT_FLOAT))
    problem = to_integer(L, index, element, &value.bits);
  else if (type == LUA_TBOOLEAN && element->kind == ELEMENT_BOOL)
    value.bits = (uint64_t)lua_toboolean(L, index);
  else if (type != LUA_TSTRING || element->size != 8 || element->kind == ELEMENT_FLOAT ||
           !read_hex(L, index, &value.bits))
    problem =
        refuse(L, index, element->kind == ELEMENT_BOOL ? "is not a boolean" : "is not a number");
  copy_element(to, &value, element->size);
  return problem;
}

const char *to_stored(lua_State *L, int index, const struct element *element, void *to) {
  bool takes_all_bits =
      element->kind == ELEMENT_UNSIGNED && element->size == 8 && lua_isinteger(L, index);
  return to_element(L, index, takes_all_bits ? element_named("int64") : element, to);
}

static void push_integer(lua_State *L, const struct element *element, uint64_t bits) {
  bool negative = element->kind == ELEMENT_SIGNED && bits > highest_of(element);
  bits |= negative ? ~highest_of(element) : 0;
  if (LUA_VERSION_NUM >= 503 || (negative ? -bits : bits) <= (uint64_t)LARGEST_EXACT) {
    lua_pushinteger(L, (lua_Integer)bits);
    return;
  }
  char text[sizeof "0x0123456789abcdef"];
  (void)snprintf(text, sizeof text, "0x%016" PRIx64, bits);
  lua_pushstring(L, text);
}

void push_element(lua_State *L, const struct element *element, const void *from) {
  union value value = {0};
  copy_element(&value, from, element->size);
  if (element->kind == ELEMENT_BOOL)
    lua_pushboolean(L, value.bits != 0);
  else if (element->kind != ELEMENT_FLOAT)
    push_integer(L, element, value.bits);
  else
    lua_pushnumber(L, element->size == sizeof value.full ? value.full
                      : element->size == sizeof value.single
                          ? value.single
                          : narrow_to_double(element->format, value.narrow));
}
