/* The tables that the loader finds through an ELF file's dynamic segment. A library loads without
   its section table, and tools such as sstrip remove that. */
#ifndef CUDACOMPAT_DYNAMIC_TABLES_H
#define CUDACOMPAT_DYNAMIC_TABLES_H

#include "binary/sections.h"

/* Puts a section for each of those tables in the place of the file's own. They have no names. */
void sections_from_dynamic(struct sections *sections);

#endif
