#include "bind/bit_fields.h"

/* The low bits of a value, as a number of that many bits would have them in 64. */
static uint64_t widened(uint64_t value, uint64_t bits, const struct element *element) {
  uint64_t high = bits < 64 ? UINT64_MAX << bits : 0;
  bool is_negative = element->kind == ELEMENT_SIGNED && bits && value >> (bits - 1) & 1;
  return is_negative ? value | high : value & ~high;
}

SELDOM_CALLED const char *to_bit_field(lua_State *L, int index, const struct shape *field,
                                       char *at) {
  uint64_t value = 0;
  const char *problem = to_stored(L, index, field->element, &value);
  if (problem)
    return problem;
  value = widened(value, 8 * field->element->size, field->element);
  if (widened(value, field->bits, field->element) != value)
    return lua_pushfstring(L, "%s does not fit in %d bits", describe_value(L, index),
                           (int)field->bits);
  unsigned char *bytes = (unsigned char *)at;
  for (unsigned i = 0, bit = field->bit; i < field->bits; i++, bit++)
    bytes[bit / 8] =
        (unsigned char)((bytes[bit / 8] & ~(1U << bit % 8)) | (value >> i & 1) << bit % 8);
  return NULL;
}

void push_bit_field(lua_State *L, const struct shape *field, const char *at) {
  uint64_t value = 0;
  for (unsigned i = 0, bit = field->bit; i < field->bits; i++, bit++)
    value |= (uint64_t)((unsigned char)at[bit / 8] >> bit % 8 & 1) << i;
  value = widened(value, field->bits, field->element);
  push_element(L, field->element, &value);
}
