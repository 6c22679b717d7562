/* The cleaning of logs, and the search for phrases. */
#include "fuzz.h"

#include "logs/clean.h"
#include "logs/repeats.h"
#include "logs/secrets.h"

struct checked {
  struct repeats *repeats;
  struct bytes text;
  struct line_shape shape;
};

static void check_sighting(void *context, const struct sighting *sighting) {
  struct checked *checked = context;
  bool is_fresh;
  assert(sighting->start < sighting->end && sighting->end <= checked->text.size);
  size_t slot = repeats_add(checked->repeats, checked->text, sighting, &checked->shape, &is_fresh);
  assert(slot < REPEAT_SLOTS);
}

static void fuzz(struct arena *arena, struct bytes input) {
  assert(secrets_strip(text_slice(arena, input.data, input.size), input.size) <= input.size);
  struct list phrases = text_split(arena, "no kernel image|kernel|error: 'x'|error", "|");
  struct sieve *sieve = sieve_build(arena, arena_alloc(arena, sieve_size(phrases)), phrases);
  for (int is_last = 0; is_last < 2; is_last++) {
    struct cleaned cleaned = log_clean(arena, input, '\n', is_last);
    assert(cleaned.text.size + cleaned.rest.size <= input.size && !(is_last && cleaned.rest.size));
    for (size_t i = 0; i < cleaned.text.size; i++)
      assert(cleaned.text.data[i] == '\n' ||
             (cleaned.text.data[i] >= ' ' && cleaned.text.data[i] <= '~'));
    static struct repeats repeats;
    struct checked checked = {&repeats, cleaned.text, {0}};
    sieve_search(sieve, cleaned.text, check_sighting, &checked);
  }
}
