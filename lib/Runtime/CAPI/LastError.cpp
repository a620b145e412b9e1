//===- LastError.cpp - Each thread's last failure -------------------------===//

#include "sluice-c/Runtime.h"
#include "sluice/Runtime/Boundary.h"

#include <cstdlib>
#include <pthread.h>

using namespace sluice;

// A key outlasts static and thread-local destructors, which can fail too.
static pthread_key_t getKey() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, std::free);
    return created;
  }();
  return key;
}

int32_t runtime::reportFailure(StatusCode code,
                               std::string_view message) noexcept {
  void *previous = pthread_getspecific(getKey());
  pthread_setspecific(getKey(), strndup(message.data(), message.size()));
  std::free(previous);
  return static_cast<int32_t>(code);
}

const char *sluice_last_error() {
  void *message = pthread_getspecific(getKey());
  return message ? static_cast<const char *>(message) : "";
}
