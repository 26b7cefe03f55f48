// A copying collector. It runs at every allocation, finds its roots only in the stack maps, and spoils the old space.
#include <unwind.h>

#include <cstring>
#include <utility>
#include <vector>

#include "reader.h"

#ifdef __x86_64__
const int STACK_POINTER = 7, RETURN_ADDRESS_BYTES = 8;
#else
const int STACK_POINTER = 31, RETURN_ADDRESS_BYTES = 0;
#endif

struct Object {
  Object *children[2];
  int64_t numbers[4];
  Object *copy;
};

// With several spaces in turn, a stale pointer stays spoiled for a while.
const int SPACES = 7, CAPACITY = 256;
static Object spaces[SPACES][CAPACITY], *space = spaces[0], *top = space;
static int collections;
static std::map<uintptr_t, Record> records = read_records();
static int64_t deopt_total;

static Object *move(Object *old) {
  if (old && !old->copy) {
    CHECK(top < space + CAPACITY);
    *top = *old;
    old->copy = top++;
  }
  return old ? old->copy : nullptr;
}

static char **slot(_Unwind_Context *frame, Location location) {
  CHECK(location.kind == INDIRECT);
  return (char **)((location.reg == STACK_POINTER ? _Unwind_GetCFA(frame) : _Unwind_GetGR(frame, location.reg)) + location.offset);
}

static _Unwind_Reason_Code visit(_Unwind_Context *frame, void *state) {
  uintptr_t expected_stack = std::exchange(*(uintptr_t *)state, 0);
  CHECK(!expected_stack || expected_stack == _Unwind_GetCFA(frame));
  auto found = records.find(_Unwind_GetIP(frame));
  if (found == records.end()) return _URC_NO_REASON;
  const Record &record = found->second;
  if (record.frame_size != UINT64_MAX) *(uintptr_t *)state = _Unwind_GetCFA(frame) + record.frame_size + RETURN_ADDRESS_BYTES;

  const Location *deopt = record.locations + 3, *pairs = deopt + record.locations[2].offset;
  std::vector<std::pair<char **, char *>> updates;
  for (const Location *pair = pairs; pair + 1 < record.locations + record.count; pair += 2) {
    if (pair->kind == CONSTANT) continue;
    for (int lane = 0; lane < pair->size / 8; lane++) {
      char *base = slot(frame, pair[0])[lane], **derived = slot(frame, pair[1]) + lane;
      updates.push_back({derived, (char *)move((Object *)base) + (*derived - base)});
    }
  }
  for (auto [derived, moved] : updates) *derived = moved;
  // The one state is a constant, an integer and an object.
  if (deopt != pairs) {
    deopt_total = deopt[0].offset + *(int32_t *)slot(frame, deopt[1]) + (*(Object **)slot(frame, deopt[2]))->numbers[0];
    CHECK(*slot(frame, deopt[2]) >= (char *)space && *slot(frame, deopt[2]) < (char *)top);
  }
  return _URC_NO_REASON;
}

extern "C" {
Object *allocate(int64_t number) {
  Object *old = space;
  top = space = spaces[++collections % SPACES];
  uintptr_t expected_stack = 0;
  _Unwind_Backtrace(visit, &expected_stack);
  for (Object *object = space; object < top; object++)
    for (Object *&child : object->children) child = move(child);
  memset(old, 0xdb, sizeof spaces[0]);
  *top = {{}, {number, number + 1, number + 2, number + 3}};
  return top++;
}

void collect_and_throw(bool throws) {
  allocate(0);
  if (throws) throw 1;
}

int64_t trees(), interior(), caught(bool), crowded(), dynamic_frame(int64_t), vectors(), with_state(int32_t), out_of_order(bool);
}

int main() {
  CHECK(trees() == 57);
  CHECK(interior() == 46);
  CHECK(caught(false) == 12 && caught(true) == 7);
  CHECK(crowded() == 58);
  CHECK(dynamic_frame(5) == 9);
  CHECK(vectors() == 43);
  CHECK(with_state(20) == 0 && deopt_total == 321);
  CHECK(out_of_order(true) == 11 && out_of_order(false) == 6);
}
