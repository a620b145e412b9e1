//===- Log.cpp - The events of a trace, in bounded memory -----------------===//

#include "Trace/Log.h"

#include <array>
#include <pthread.h>
#include <unistd.h>

using namespace sluice::runtime::trace;

bool Log::admit(size_t bytes, std::initializer_list<std::string_view *> texts) {
  // About what a node of the set takes, beside its text.
  constexpr size_t kStringOverhead = 96;
  auto take = [&](size_t wanted) {
    if (!events.filled && wanted > room)
      events.filled = now();
    if (events.filled) {
      ++events.dropped;
      return false;
    }
    room -= wanted;
    return true;
  };
  if (closed || !take(bytes))
    return false;
  for (std::string_view *text : texts) {
    auto known = strings.find(*text);
    if (known == strings.end()) {
      if (!take(text->size() + kStringOverhead))
        return false;
      known = strings.emplace(*text).first;
    }
    *text = *known;
  }
  return true;
}

void Log::add(HostEvent event) {
  event.thread = gettid();
  std::array<char, 16> buffer{};
  pthread_getname_np(pthread_self(), buffer.data(), buffer.size());
  std::string_view thread = buffer.data();

  std::lock_guard lock(mutex);
  if (!admit(sizeof(event),
             {&event.name, &event.location, &event.failure, &thread}))
    return;
  events.host.push_back(event);
  events.threadNames[event.thread] = thread;
}

void Log::add(const MemoryEvent &event) {
  std::lock_guard lock(mutex);
  if (admit(sizeof(event), {}))
    events.memory.push_back(event);
}

StreamEvent *Log::add(StreamEvent event) {
  std::lock_guard lock(mutex);
  if (!admit(sizeof(event), {&event.name, &event.location, &event.details}))
    return nullptr;
  return &events.streams.emplace_back(std::move(event));
}

bool Log::isFull() {
  std::lock_guard lock(mutex);
  return events.filled.has_value();
}

void Log::drop() {
  std::lock_guard lock(mutex);
  if (!closed)
    ++events.dropped;
}

Events &Log::close() {
  std::lock_guard lock(mutex);
  closed = true;
  return events;
}
