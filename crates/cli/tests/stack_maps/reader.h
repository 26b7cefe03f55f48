// Reads the section `.llvm_stackmaps`, whose address the module exports.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

enum Kind : uint8_t { REGISTER = 1, DIRECT, INDIRECT, CONSTANT, CONSTANT_INDEX };

struct Location {
  Kind kind;
  uint16_t size, reg, reserved;
  int32_t offset;
};

struct LiveOut {
  uint16_t reg;
  uint8_t reserved, size;
};

struct Record {
  uint64_t id, frame_size;
  const Location *locations;
  const LiveOut *live_outs;
  int count, live_count;
};

extern "C" const char *const stack_maps;
static const int64_t *constants;

static std::map<uintptr_t, Record> read_records() {
  auto aligned = [](const void *end) { return (const char *)(((uintptr_t)end + 7) & -8); };
  auto *header = (const uint32_t *)stack_maps;
  auto *functions = (const uint64_t(*)[3])(header + 4);
  CHECK(header[0] == 3);
  constants = (const int64_t *)(functions + header[1]);
  auto *next = (const char *)(constants + header[2]);
  std::map<uintptr_t, Record> records;
  for (auto *function = functions; function != functions + header[1]; function++) {
    for (uint64_t left = (*function)[2]; left; left--) {
      Record &record = records[(*function)[0] + *(const uint32_t *)(next + 8)];
      record = {*(const uint64_t *)next, (*function)[1], (const Location *)(next + 16)};
      record.count = *(const uint16_t *)(next + 14);
      next = aligned(record.locations + record.count);
      record.live_count = *(const uint16_t *)(next + 2);
      record.live_outs = (const LiveOut *)(next + 4);
      next = aligned(record.live_outs + record.live_count);
    }
  }
  CHECK(records.size() == header[3]);
  return records;
}
