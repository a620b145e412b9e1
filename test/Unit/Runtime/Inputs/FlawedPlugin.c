//===- FlawedPlugin.c - A plugin with a chosen flaw -----------------------===//
//
// Each call of its entry reads the variable FLAW. A value that names no flaw is
// the device type of a sound table, which has no driver.
//
//===----------------------------------------------------------------------===//

#include "sluice-c/Plugin.h"

#include <stdlib.h>
#include <string.h>

static int32_t probe(void *self, const SluiceRuntime *runtime, int32_t *count) {
  return runtime->setError(SLUICE_UNAVAILABLE, "the card is unplugged");
}

static bool is(const char *flaw, const char *name) {
  return strcmp(flaw, name) == 0;
}

const SluiceBackend *sluice_get_backend(uint32_t version) {
  static struct {
    SluiceBackend table;
    void *laterEntries[4];
  } storage;
  const char *flaw = getenv("FLAW");
  if (!flaw || is(flaw, "no_table"))
    return NULL;

  // No entry but probe is ever called, so any address that is not null serves.
  SluiceBackend *table = &storage.table;
  memset(&storage, 0xff, sizeof(storage));
  table->size = is(flaw, "no_size") ? 0
                : is(flaw, "cut")   ? offsetof(SluiceBackend, launch)
                : is(flaw, "shorter")
                    ? offsetof(SluiceBackend, deviceSetCurrent)
                : is(flaw, "longer") ? sizeof(storage)
                                     : sizeof(*table);
  table->version = is(flaw, "next_version") ? version + 1 : version;
  table->type = is(flaw, "no_type") ? NULL : flaw;
  table->probe = probe;
  if (is(flaw, "no_launch"))
    table->launch = NULL;
  return table;
}
