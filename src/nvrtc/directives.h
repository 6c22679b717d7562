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

#endif
