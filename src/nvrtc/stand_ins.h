/* The files of src/nvrtc/stand_ins, which cmake/StandIns.cmake builds in. */
#ifndef CUDACOMPAT_STAND_INS_H
#define CUDACOMPAT_STAND_INS_H

struct stand_in {
  const char *name; /* NULL after the last */
  const unsigned char *text;
};

extern const struct stand_in stand_ins[];

#endif
