/* Passwords and tokens in text that a report may quote. */
#ifndef CUDACOMPAT_SECRETS_H
#define CUDACOMPAT_SECRETS_H

#include <stddef.h>

/* Puts stars in the place of each secret, and returns the new size, which is never larger. A zero
   must follow the text. Give whole lines: the end of a secret does not look like one. */
size_t secrets_strip(char *text, size_t size);

#endif
