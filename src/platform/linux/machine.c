#include "platform/machine.h"

#include "base/text.h"
#include "base/version.h"
#include "platform/files.h"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { SMALL_FILE = 16 * 1024 };

static const char pci_devices[] = "/sys/bus/pci/devices";
static const char driver_gpus[] = "/proc/driver/nvidia/gpus";

const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static char *field_of(struct arena *arena, const char *folder, const char *file, const char *key) {
  return text_field(arena, file_contents(arena, path_join(arena, folder, file), SMALL_FILE, NULL),
                    key);
}

static bool exists(const char *path) {
  return file_info(path).kind != FILE_ABSENT;
}

struct host machine_host(struct arena *arena) {
  struct utsname system = {0};
  uname(&system);
  const char *distribution = field_of(arena, "/etc", "os-release", "ID=");
  struct host host = {
      .name = text_copy(arena, system.nodename),
      .distribution = distribution ? text_replace(arena, distribution, "\"", "") : NULL,
      .glibc = gnu_get_libc_version(),
      .container = exists("/.dockerenv") || exists("/run/.containerenv") ||
                   exists("/.singularity.d") || variable("KUBERNETES_SERVICE_HOST"),
  };
  if (strcasestr(system.release, "microsoft") || exists("/usr/lib/wsl/lib"))
    host.platform = "wsl";
  else if (exists("/etc/nv_tegra_release"))
    host.platform = "jetson";
  return host;
}

static struct card *card_at(struct arena *arena, const char *address) {
  struct card *card = arena_alloc(arena, sizeof *card);
  const char *device = path_join(arena, pci_devices, address);
  const char *known = path_join(arena, driver_gpus, address);
  const char *driver = real_path(arena, path_join(arena, device, "driver"));
  card->pci = address;
  card->device_id = field_of(arena, device, "device", "0x");
  card->name = field_of(arena, known, "information", "Model:");
  card->uuid = field_of(arena, known, "information", "GPU UUID:");
  card->kernel_driver = driver ? path_name(driver) : is_folder(known) ? "nvidia" : NULL;
  /* The module prints these for a GPU that it has not started. */
  if (text_equal(card->name, "Unknown"))
    card->name = NULL;
  if (card->uuid && strchr(card->uuid, '?'))
    card->uuid = NULL;
  return card;
}

/* Class 03 is a display or 3D controller; a card's audio and USB functions are not. */
static bool is_nvidia_gpu(struct arena *arena, const char *device) {
  return field_of(arena, device, "vendor", "0x10de") && field_of(arena, device, "class", "0x03");
}

/* That the file exists proves nothing: cuInit makes it, for root, on a machine with no GPU. */
static bool control_device_answers(void) {
  int descriptor = open("/dev/nvidiactl", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  return descriptor >= 0 && close(descriptor) == 0;
}

static int by_address(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

bool machine_cards(struct arena *arena, struct list *cards) {
  struct list addresses = folder_list(arena, driver_gpus, "*");
  struct list devices = folder_list(arena, pci_devices, "*");
  for (size_t i = 0; i < devices.count; i++)
    if (is_nvidia_gpu(arena, path_join(arena, pci_devices, devices.items[i])) &&
        !text_listed(addresses, devices.items[i]))
      list_add(arena, &addresses, devices.items[i]);
  list_sort(addresses, by_address);
  for (size_t i = 0; i < addresses.count; i++)
    list_add(arena, cards, card_at(arena, addresses.items[i]));
  /* A sysfs with no PCI devices is a machine with no such bus, as small virtual ones are; or a
     sandbox such as gVisor, which passes GPUs through by their device files alone. */
  return addresses.count || devices.count || (is_folder("/sys/bus") && !control_device_answers());
}

/* The open and closed modules word the line differently; the first dotted number is the version. */
static const char *first_version(struct arena *arena, const char *line) {
  struct list words = text_split(arena, line, " \t");
  for (size_t i = 0; i < words.count; i++)
    if (version_of(words.items[i]).count >= 2)
      return version_text(arena, words.items[i]);
  return NULL;
}

struct kernel_module *machine_kernel_module(struct arena *arena) {
  const char *line = field_of(arena, "/proc/driver/nvidia", "version", "NVRM version:");
  if (!line)
    line = field_of(arena, "/sys/module/nvidia", "version", "");
  bool is_sandboxed = !folder_list(arena, pci_devices, "*").count && control_device_answers();
  if (!line && !is_sandboxed)
    return NULL;
  struct kernel_module *module = arena_alloc(arena, sizeof *module);
  module->version = line ? first_version(arena, line) : NULL;
  module->open_source = line && strstr(line, "Open Kernel Module");
  module->answers = is_sandboxed;
  return module;
}

bool variable_set(const char *name, const char *value) {
  return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}
