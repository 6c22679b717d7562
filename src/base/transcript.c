#include "base/transcript.h"

static size_t smaller(size_t a, size_t b) {
  return a < b ? a : b;
}

struct transcript *transcript_new(struct arena *arena) {
  struct transcript *transcript = arena_reserve(arena, sizeof *transcript);
  transcript->size = 0;
  return transcript;
}

void transcript_add(struct transcript *transcript, struct bytes bytes) {
  while (bytes.size) {
    bool at_start = transcript->size < TRANSCRIPT_START;
    size_t at =
        at_start ? transcript->size : (transcript->size - TRANSCRIPT_START) % TRANSCRIPT_END;
    size_t piece = smaller(bytes.size, (at_start ? TRANSCRIPT_START : TRANSCRIPT_END) - at);
    memcpy((at_start ? transcript->start : transcript->end) + at, bytes.data, piece);
    transcript->size += piece;
    bytes = (struct bytes){bytes.data + piece, bytes.size - piece};
  }
}

struct bytes transcript_text(struct arena *arena, const struct transcript *transcript) {
  size_t size = smaller(transcript->size, TRANSCRIPT_START), later = transcript->size - size;
  size_t newest = later % TRANSCRIPT_END;
  char *text = arena_reserve(arena, size + 1 + smaller(later, TRANSCRIPT_END));
  memcpy(text, transcript->start, size);
  if (later > TRANSCRIPT_END)
    text[size++] = '\n';
  if (later >= TRANSCRIPT_END) {
    memcpy(text + size, transcript->end + newest, TRANSCRIPT_END - newest);
    size += TRANSCRIPT_END - newest;
  }
  memcpy(text + size, transcript->end, newest);
  return (struct bytes){text, size + newest};
}
