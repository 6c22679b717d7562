#include "shell/reader.h"

void give_up(struct reader *reader) {
  reader->is_lost = true;
  reader->now.at = reader->end;
  reader->now.document_count = 0;
}

void go_back(struct reader *reader, const struct place *place) {
  size_t cost = 16 + (reader->now.at > place->at ? (size_t)(reader->now.at - place->at) : 0);
  if (reader->is_lost || cost > reader->budget) {
    give_up(reader);
    return;
  }
  reader->budget -= cost;
  reader->now = *place;
}

static size_t count_lines(const char *from, const char *to) {
  size_t count = 0;
  for (; (from = memchr(from, '\n', (size_t)(to - from))); from++)
    count++;
  return count;
}

size_t line_at(struct reader *reader, const char *at) {
  if (at < reader->counted_to)
    reader->line -= count_lines(at, reader->counted_to);
  else
    reader->line += count_lines(reader->counted_to, at);
  reader->counted_to = at;
  return reader->line;
}

static bool is_same_step(const struct step *a, const struct step *b) {
  bool same = a->kind == b->kind && a->is_fatal == b->is_fatal &&
              a->words.count == b->words.count && a->preparation == b->preparation &&
              (a->program == b->program || text_equal(a->program, b->program));
  for (size_t i = 0; same && i < a->words.count; i++)
    same = text_equal(a->words.items[i], b->words.items[i]);
  return same;
}

/* Programs that run with the same modules say nothing new. */
static bool is_repeat(struct list steps, const struct step *step) {
  if (step->kind == STEP_MODULE || step->kind == STEP_LEAVE)
    return false;
  const struct step *last = steps.items[step->before];
  if (step->kind == STEP_UNKNOWN)
    return last->kind == STEP_UNKNOWN && last->level == step->level;
  for (; last->kind == STEP_WORK || last->kind == STEP_UNRELATED; last = steps.items[last->before])
    if (step->kind == STEP_UNRELATED || is_same_step(last, step))
      return true;
  return false;
}

static size_t index_of(struct reader *reader, const struct step *step) {
  struct list *steps = &reader->script.steps;
  if (is_repeat(*steps, step))
    return step->before;
  for (size_t i = step->before + 1; i < steps->count; i++) {
    const struct step *other = steps->items[i];
    if (other->before == step->before && other->level == step->level && is_same_step(other, step))
      return i;
  }
  if (steps->count == MOST_STEPS) {
    give_up(reader);
    return step->before;
  }
  struct step *copy = arena_alloc(reader->arena, sizeof *copy);
  *copy = *step;
  list_add(reader->arena, steps, copy);
  return steps->count - 1;
}

struct paths take_step(struct reader *reader, struct paths paths, struct step step) {
  struct paths after = {0};
  if (step.kind != STEP_WORK && step.kind != STEP_UNRELATED) {
    step.level = reader->level;
    reader->changes++;
  }
  for (size_t i = reader->script.steps.count; i--;) {
    if (has_path(paths, i)) {
      step.before = i;
      size_t index = index_of(reader, &step);
      after.bits[index / 64] |= (uint64_t)1 << index % 64;
    }
  }
  return after;
}

struct paths lose_track(struct reader *reader, struct paths paths) {
  return take_step(reader, paths, (struct step){.kind = STEP_UNKNOWN});
}
