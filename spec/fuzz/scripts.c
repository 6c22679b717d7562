/* Jobs' scripts, which any user of a cluster can give to its controller. */
#include "fuzz.h"

#include "shell/script.h"

static void fuzz(struct arena *arena, struct bytes input) {
  struct bytes text = {text_slice(arena, input.data, input.size), input.size};
  struct programs programs = {"echo cd", "bash apptainer", "srun env", "conda", ".sh"};
  struct list steps = script_read(arena, text, "#CUDACOMPAT", &programs).steps;
  script_commands(arena, text, NULL, &(struct list){0});
  struct caller caller = {.arguments = text_split(arena, "job a b", " "),
                          .variables = text_split(arena, "PWD=/nowhere HOME=/nowhere", " "),
                          .watched = text_split(arena, "PATH", " ")};
  script_commands(arena, text, &caller, &(struct list){0});
  for (size_t i = 1; i < steps.count; i++) {
    const struct step *step = steps.items[i];
    assert(step->before < i && (step->kind != STEP_LEAVE || step->level));
  }
}
