// Patches a trap into each map, and there compares every location with the value that it should have.
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstring>

#include "reader.h"

const int COUNT = 40, ANY_REGISTERS = 303, WITH_CONSTANTS = 404;
const uintptr_t FIXED_ADDRESS = 0x123450000;

#ifdef __x86_64__
const uint8_t TRAP[] = {0x0f, 0x0b}, SUBTRACT[] = {0x48, 0x89, 0xf8, 0x48, 0x29, 0xf0, 0xc3};
const int PROGRAM_COUNTER = 16, SCRATCH = 11, VOLATILE[] = {0, 1, 2, 4, 5, 8, 9, 10};
static void *in_register(mcontext_t &context, int number) {
  const int ORDER[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
                       REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  return number <= 16 ? (void *)&context.gregs[ORDER[number]] : &context.fpregs->_xmm[number - 17];
}
#else
const uint8_t TRAP[] = {0, 0, 0, 0}, SUBTRACT[] = {0, 0, 1, 0xcb, 0xc0, 3, 0x5f, 0xd6};
const int PROGRAM_COUNTER = 32, SCRATCH = 16, VOLATILE[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17, 30};
static void *in_register(mcontext_t &context, int number) {
  if (number >= 64) return &((fpsimd_context *)context.__reserved)->vregs[number - 64];
  return number == 32 ? &context.pc : number == 31 ? &context.sp : &context.regs[number];
}
#endif

extern "C" {
alignas(16) uint8_t values[COUNT][16], survivors[COUNT][16];
int64_t subtract(int64_t a, int64_t b) { return a - b; }
void map();
int64_t patch_in_dynamic_frame(int64_t, int64_t), any_registers(int64_t, int64_t), patch_with_address(int64_t, int64_t);
}

static std::map<uintptr_t, Record> records = read_records();
static std::map<uintptr_t, uint32_t> originals;
static volatile int visited;
static int sizes[COUNT];

static void write_code(uintptr_t address, const void *bytes, size_t count) {
  CHECK(!mprotect((void *)(address & -4096), (address & 4095) + count, PROT_READ | PROT_WRITE | PROT_EXEC));
  memcpy((void *)address, bytes, count);
  __builtin___clear_cache((char *)address, (char *)address + count);
}

static void on_trap(int, siginfo_t *, void *pointer) {
  mcontext_t &context = ((ucontext_t *)pointer)->uc_mcontext;
  auto word = [&](int number) -> int64_t & { return *(int64_t *)in_register(context, number); };
  auto place = [&](Location location) {
    CHECK(location.kind == REGISTER || location.kind == INDIRECT);
    return location.kind == REGISTER ? in_register(context, location.reg) : (void *)(word(location.reg) + location.offset);
  };
  const Record &record = records.at(word(PROGRAM_COUNTER));
  const Location *own = record.locations, *live = own + record.id % 100;
  CHECK(live + COUNT == own + record.count);
  word(SCRATCH) = -1;
  for (int index = 0; index < COUNT; index++) {
    sizes[index] = live[index].size;
    CHECK(!memcmp(place(live[index]), values[index], sizes[index]));
  }
  if (record.id == WITH_CONSTANTS) {
    CHECK(own[0].kind == CONSTANT && own[0].offset == -3);
    CHECK(own[1].kind == CONSTANT_INDEX && constants[own[1].offset] == -5000000000);
    CHECK(*(void **)place(own[2]) == values && *(void **)place(own[3]) == survivors);
  }
  if (record.id == ANY_REGISTERS) {
    CHECK(own[0].kind == REGISTER && own[1].kind == REGISTER && own[2].kind == REGISTER);
    int64_t product = word(own[1].reg) * word(own[2].reg);
    for (int number : VOLATILE) {
      bool is_live = false;
      for (int index = 0; index < record.live_count; index++) is_live |= record.live_outs[index].reg == number;
      if (!is_live) word(number) = -1;
    }
    word(own[0].reg) = product;
  }
  write_code(word(PROGRAM_COUNTER), &originals[word(PROGRAM_COUNTER)], sizeof TRAP);
  visited = record.id;
}

static void check_after(int id) {
  CHECK(visited == id);
  for (int index = 0; index < COUNT; index++) CHECK(!memcmp(survivors[index], values[index], sizes[index]));
  memset(survivors, 0, sizeof survivors);
}

int main() {
  for (size_t at = 0; at < sizeof values; at++) values[at / 16][at % 16] = at * 7 + at / 16;
  struct sigaction action = {};
  action.sa_sigaction = on_trap;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGILL, &action, nullptr);
  for (auto &[address, record] : records) {
    memcpy(&originals[address], (void *)address, sizeof TRAP);
    write_code(address, TRAP, sizeof TRAP);
  }
  CHECK(mmap((void *)FIXED_ADDRESS, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == (void *)FIXED_ADDRESS);
  write_code(FIXED_ADDRESS, SUBTRACT, sizeof SUBTRACT);

  map();
  check_after(100);
  CHECK(patch_in_dynamic_frame(50, 8) == 42);
  check_after(200);
  CHECK(any_registers(6, 7) == 48);
  check_after(ANY_REGISTERS);
  CHECK(patch_with_address(9, 4) == 5);
  check_after(WITH_CONSTANTS);
}
