/* The lines of C that the preprocessor acts on. */
#ifndef CUDACOMPAT_DIRECTIVES_H
#define CUDACOMPAT_DIRECTIVES_H

#include "base/text.h"

/* The text with its continued lines joined, as the preprocessor first makes it. */
const char *lines_spliced(struct arena *arena, const char *contents);

const char *next_line(const char *line);

/* What follows the word, if the line is a directive that starts so; or else "". */
const char *after_directive(const char *line, const char *word);

/* Of the name in quotes or brackets at `open`; 0 if there is none. */
size_t header_name_length(const char *open);

/* A place where a text may name a file to read. */
struct inclusion {
  const char *argument; /* its opening quote or bracket, or the macro that names the file */
  size_t name_length;   /* 0 for a macro */
  enum {
    INCLUSION_MENTIONED, /* as in a comment */
    INCLUSION_TESTED,    /* by __has_include */
    INCLUSION_DIRECTED,  /* by what may be a directive, in any spelling */
    INCLUSION_PLAIN,     /* by a line that starts with "#" and the keyword */
  } kind;
};

/* Moves `inclusion`, which starts as zeroes, to the next use of a keyword such as "include". */
bool next_inclusion(const char *text, const char *keyword, struct inclusion *inclusion);

/* The file's name, or the macro's. */
const char *included_name(struct arena *arena, struct inclusion inclusion);

#endif
