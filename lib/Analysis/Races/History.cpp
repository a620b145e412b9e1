//===- History.cpp - The accesses of work so far --------------------------===//

#include "History.h"

using namespace llvm;
using namespace sluice;
using namespace sluice::races;

/// The most lanes that are asked whether all of a buffer's work has finished.
constexpr size_t kMaxLanesAsked = 64;
/// Trees have `kSmallestTree` times a power of `kTreeGrowth` entries.
constexpr size_t kSmallestTree = 16, kTreeGrowth = 8;

/// The size of the tree whose last entry is the `count`th.
static size_t getTreeSize(size_t count) {
  size_t size = kSmallestTree;
  while (count % (size * kTreeGrowth) == 0)
    size *= kTreeGrowth;
  return size;
}

void History::Cell::add(const Record *record) {
  unsigned lane = record->epoch.lane;
  Run *run = partition_point(runs, [&](const Run &r) { return r.lane < lane; });
  if (run == runs.end() || run->lane != lane)
    run = runs.insert(run, {lane, 0, {}});
  run->time = record->epoch.time;
  run->records.push_back(record);
}

void History::Cell::visit(Window window, Visitor visitor) const {
  for (const Run &run : runs) {
    if (covers(window.finished, {run.lane, run.time}))
      continue;
    const auto *end = partition_point(run.records, [&](const Record *record) {
      return covers(window.enqueued, record->epoch);
    });
    for (const Record *record : reverse(ArrayRef(run.records.begin(), end)))
      if (covers(window.finished, record->epoch) || visitor(*record))
        break;
  }
}

bool History::FootprintInfo::isEqual(const Footprint *a, const Footprint *b) {
  auto isSpecial = [](const Footprint *footprint) {
    return footprint == getEmptyKey() || footprint == getTombstoneKey();
  };
  return a == b || (!isSpecial(a) && !isSpecial(b) && *a == *b);
}

History::Box History::Shelf::getBox(const Footprint &footprint) const {
  Box box{footprint.bounds, {}};
  if (pitch == 0 || !footprint.isStatic() ||
      any_of(footprint.axes, [&](const Footprint::Axis &axis) {
        return axis.stride % pitch != 0;
      }))
    return box;
  int64_t first = mod(footprint.offset.constant, pitch);
  if (footprint.length.constant <= pitch - first)
    box.columns = {first, first + footprint.length.constant - 1};
  return box;
}

/// The root is the middle entry, and the halves beside it are its subtrees.
void History::buildTree(MutableArrayRef<Entry> entries) {
  if (entries.empty())
    return;
  Box all = entries.front().box;
  for (const Entry &entry : entries)
    all = {all.bytes.hull(entry.box.bytes),
           all.columns.hull(entry.box.columns)};
  size_t middle = entries.size() / 2;
  auto countAcross = [&](Interval Box::*axis) {
    auto width = [](Interval x) { return double(x.high) - double(x.low) + 1; };
    return width(all.*axis) / width(entries[middle].box.*axis);
  };
  auto axis = countAcross(&Box::bytes) >= countAcross(&Box::columns)
                  ? &Box::bytes
                  : &Box::columns;
  std::nth_element(entries.begin(), entries.begin() + middle, entries.end(),
                   [&](const Entry &a, const Entry &b) {
                     return (a.box.*axis).low < (b.box.*axis).low;
                   });
  entries[middle].subtree = all;
  buildTree(entries.take_front(middle));
  buildTree(entries.drop_front(middle + 1));
}

void History::searchTree(ArrayRef<Entry> entries, const Box &box,
                         function_ref<void(const Cell &)> visit) {
  size_t middle = entries.size() / 2;
  if (entries.empty() || !entries[middle].subtree.intersects(box))
    return;
  if (entries[middle].box.intersects(box))
    visit(*entries[middle].cell);
  searchTree(entries.take_front(middle), box, visit);
  searchTree(entries.drop_front(middle + 1), box, visit);
}

void History::add(Record record) {
  record.sequence = records.size();
  const Record *kept = &records.emplace_back(std::move(record));
  const Buffer &buffer = *kept->access.buffer;
  const Footprint &footprint = kept->access.footprint;
  bool writes = kept->access.kind != AccessKind::Read;

  Space &space = spaces[buffer.isOnDevice][writes];
  space.all.add(kept);
  if (buffer.isAmbiguous)
    space.ambiguous.add(kept);

  if (buffer.number >= shelvesOfBuffer.size())
    shelvesOfBuffer.resize(buffer.number + 1);
  Shelf &shelf = shelvesOfBuffer[buffer.number][writes];
  shelf.all.add(kept);
  Cell *&cell = shelf.cells[&footprint];
  if (!cell) {
    cell = &cells.emplace_back();
    if (shelf.pitch == 0 && !footprint.axes.empty())
      shelf.pitch = footprint.axes.front().stride;
    shelf.entries.push_back({cell, shelf.getBox(footprint)});
    if (size_t count = shelf.entries.size(); count % kSmallestTree == 0)
      buildTree(MutableArrayRef(shelf.entries).take_back(getTreeSize(count)));
  }
  cell->add(kept);
}

void History::visitShelf(const Shelf &shelf, const Footprint &footprint,
                         Window window, Visitor visit) {
  // Everything may have finished, which is worth asking if it is cheaper.
  if (shelf.all.runs.size() <= std::min(shelf.entries.size(), kMaxLanesAsked) &&
      all_of(shelf.all.runs, [&](const Run &run) {
        return covers(window.finished, {run.lane, run.time});
      }))
    return;

  Box box = shelf.getBox(footprint);
  auto visitCell = [&](const Cell &cell) { cell.visit(window, visit); };
  ArrayRef<Entry> rest = shelf.entries;
  for (; rest.size() % kSmallestTree != 0; rest = rest.drop_back())
    if (rest.back().box.intersects(box))
      visitCell(*rest.back().cell);
  for (; !rest.empty(); rest = rest.drop_back(getTreeSize(rest.size())))
    searchTree(rest.take_back(getTreeSize(rest.size())), box, visitCell);
}

void History::visitConflicts(const BufferAccess &access, Window window,
                             Visitor visit) {
  const Buffer &buffer = *access.buffer;
  for (bool writes : {true, false}) {
    if (!writes && access.kind == AccessKind::Read)
      continue;
    if (buffer.number < shelvesOfBuffer.size())
      visitShelf(shelvesOfBuffer[buffer.number][writes], access.footprint,
                 window, visit);
    const Space &space = spaces[buffer.isOnDevice][writes];
    (buffer.isAmbiguous ? space.all : space.ambiguous)
        .visit(window, [&](const Record &record) {
          return record.access.buffer != &buffer && visit(record);
        });
  }
}

void History::dropSuperseded(const BufferAccess &write, Clock finished) {
  if (write.buffer->number >= shelvesOfBuffer.size())
    return;
  for (Shelf &shelf : shelvesOfBuffer[write.buffer->number])
    if (Cell *cell = shelf.cells.lookup(&write.footprint))
      erase_if(cell->runs, [&](const Run &run) {
        return covers(finished, {run.lane, run.time});
      });
}
