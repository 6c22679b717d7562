/* The commands and variables of a script. A variable has one value for all paths, or none. */
#include "shell/reader.h"

/* The shell's own words. */
/* clang-format off */
static const struct {
  enum role role;
  const char *names;
} roles[] = {
  {ROLE_CHMOD, "chmod"},
  {ROLE_ALIAS, "alias"},
  {ROLE_SOURCE, "source . eval"},
  {ROLE_MODULE, "module ml"},
  {ROLE_TRUE, "true :"},
  {ROLE_FALSE, "false"},
  {ROLE_TEST, "[ test"},
  {ROLE_EXIT, "exit"},
  {ROLE_EXEC, "exec"},
  {ROLE_RETURN, "return"},
  {ROLE_BREAK, "break continue"},
  {ROLE_EXPORT, "export readonly"},
  {ROLE_LOCAL, "local declare typeset"},
  {ROLE_READ, "read mapfile readarray getopts unset printf let"},
  {ROLE_SHIFT, "shift set"},
  {ROLE_PREFIX, "! time"},
  {ROLE_IF, "if"},
  {ROLE_FOR, "for"},
  {ROLE_WHILE, "while until"},
  {ROLE_CASE, "case"},
  {ROLE_GROUP, "{"},
  {ROLE_BRACKETS, "[["},
  {ROLE_DEFINE, "function"},
  {ROLE_CLOSER, "then elif else fi do done esac }"},
};
/* clang-format on */

static struct name *slot_of(const struct reader *reader, struct bytes text) {
  size_t hash = text.size;
  for (size_t i = 0; i < text.size; i++)
    hash = hash * 31 + (unsigned char)text.data[i];
  for (;; hash++) {
    struct name *name = &reader->names[hash % NAME_SLOTS];
    if (!name->text.data ||
        (name->text.size == text.size && memcmp(name->text.data, text.data, text.size) == 0))
      return name;
  }
}

struct name *name_find(const struct reader *reader, struct bytes text) {
  struct name *name = slot_of(reader, text);
  return name->text.data ? name : NULL;
}

struct name *name_make(struct reader *reader, struct bytes text) {
  struct name *name = slot_of(reader, text);
  if (name->text.data)
    return name;
  if (reader->name_count == NAME_SLOTS * 3 / 4)
    return NULL;
  reader->name_count++;
  name->text = text;
  return name;
}

static void give_role(struct reader *reader, const char *names, enum role role) {
  for (const char *at = names; *(at += strspn(at, " \n")); at += strcspn(at, " \n")) {
    struct name *name = name_make(reader, (struct bytes){at, strcspn(at, " \n")});
    if (name)
      name->role = role;
  }
}

void names_start(struct reader *reader, const struct programs *programs) {
  reader->names = arena_alloc(reader->arena, NAME_SLOTS * sizeof *reader->names);
  give_role(reader, programs->utility, ROLE_UTILITY);
  give_role(reader, programs->unrelated, ROLE_UNRELATED);
  give_role(reader, programs->launcher, ROLE_LAUNCHER);
  give_role(reader, programs->activator, ROLE_ACTIVATOR);
  for (size_t i = 0; i < COUNT_OF(roles); i++)
    give_role(reader, roles[i].names, roles[i].role);
  reader->script_endings = text_split(reader->arena, programs->endings, " ");
}

void assign(struct reader *reader, struct bytes name, const char *value) {
  struct name *variable = value ? name_make(reader, name) : name_find(reader, name);
  if (!variable || reader->is_defining)
    return;
  variable->value = value;
  variable->assigned_at = ++reader->clock;
  list_add(reader->arena, &reader->assigned, variable);
}

void forget_since(struct reader *reader, unsigned clock) {
  for (struct list *log = &reader->assigned; log->count && !reader->is_defining; log->count--) {
    struct name *variable = log->items[log->count - 1];
    if (variable->assigned_at <= clock)
      break;
    variable->value = NULL;
  }
}
