/* Answers libgcc's unwinder from `__unwind_info`: with the entry in `__eh_frame` that it names, or with a new one
   that says what the compact encoding does. */
#define _GNU_SOURCE
#include "loader.h"

#include <dlfcn.h>

struct header { uint32_t version, encodings, encoding_count, personalities, personality_count, index, index_count; };
struct index_entry { uint32_t function, page, tables; };
struct page { uint32_t kind; uint16_t entries, entry_count, encodings, encoding_count; };
struct bases { void *text, *data, *function; };
struct function { uint32_t start, encoding, table; };

enum { REGULAR_PAGE = 2, DEFINE_FRAME = 0xc, SAVED = 5 };
#ifdef __aarch64__
enum { WITH_POINTER = 4, WITHOUT_POINTER = 2, DWARF = 3, STACK = 31, POINTER = 29, RETURN = 30 };
#else
enum { WITH_POINTER = 1, WITHOUT_POINTER = 2, DWARF = 4, STACK = 7, POINTER = 6, RETURN = 16 };
#endif

static void *in_info(uint32_t offset) { return image.unwind_info.start + offset; }

static struct function look_up(uint32_t offset) {
    struct header *header = in_info(0);
    struct index_entry *index = in_info(header->index), *last = index + header->index_count - 1;
    struct function found = {0};
    while (index < last && index[1].function <= offset) index++;
    if (index == last) return found;
    struct page *page = in_info(index->page);
    uint32_t *entries = in_info(index->page + page->entries);
    for (int number = 0; number < page->entry_count; number++) {
        struct function entry = {0};
        if (page->kind == REGULAR_PAGE) {
            entry.start = entries[2 * number], entry.encoding = entries[2 * number + 1];
        } else {
            uint32_t which = entries[number] >> 24, common = header->encoding_count;
            entry.start = index->function + (entries[number] & 0xffffff);
            entry.encoding = *(uint32_t *)in_info(which < common ? header->encodings + 4 * which
                                                                 : index->page + page->encodings + 4 * (which - common));
        }
        if (entry.start <= offset) found = entry;
    }
    for (uint32_t *pair = in_info(index->tables); pair < (uint32_t *)in_info(index[1].tables); pair += 2)
        if (pair[0] == found.start) found.table = pair[1];
    return found;
}

static __thread uint8_t *out;

static void put(uint64_t value, int size) { out = mempcpy(out, &value, size); }

static void put_rule(int opcode, int number, uint32_t operand) {
    put(opcode, 1), put(number, 1);
    for (; operand > 0x7f; operand >>= 7) put(operand | 0x80, 1);
    put(operand, 1);
}

/* A register is saved so many words below the canonical frame address. */
static void put_saved(int number, int words) { put_rule(SAVED, number, words); }

static void put_rules(uint32_t encoding) {
    int mode = encoding >> 24 & 15;
    if (mode == WITH_POINTER) put_rule(DEFINE_FRAME, POINTER, 16), put_saved(RETURN, 1), put_saved(POINTER, 2);
#ifdef __aarch64__
    for (int bit = 0, words = 2; mode == WITH_POINTER && bit < 12; bit++) {
        int first = bit < 8 ? 19 + 2 * bit : 72 + 2 * (bit - 8);
        if (encoding >> bit & 1) put_saved(first, ++words), put_saved(first + 1, ++words);
    }
    int is_plain = mode == WITHOUT_POINTER && (encoding & 0xfff) == 0;
    if (is_plain) put_rule(DEFINE_FRAME, STACK, 16 * (encoding >> 12 & 0xfff));
#else
    for (int slot = 0; mode == WITH_POINTER && slot < 5; slot++) {
        int number = encoding >> 3 * slot & 7;
        if (number != 0) put_saved(number == 1 ? 3 : 10 + number, 2 + (encoding >> 16 & 0xff) - slot);
    }
    int is_plain = mode == WITHOUT_POINTER && (encoding & 0xffff) == 0;
    if (is_plain) put_rule(DEFINE_FRAME, STACK, 8 * (encoding >> 16 & 0xff)), put_saved(RETURN, 1);
#endif
    if (mode != WITH_POINTER && !is_plain) FAIL("the compact encoding %#x", encoding);
}

static void end_entry(uint8_t *start) {
    out += -(uintptr_t)out % 8;
    *(uint32_t *)start = out - start - 4;
}

static void *describe(struct function function) {
    uint32_t personality = function.encoding >> 28 & 3, *routines = in_info(((struct header *)in_info(0))->personalities);
    uint8_t *common = out = calloc(1, 256);
    put(0, 8), put(1, 1);
    out = mempcpy(out, "zPL", 4);
    put(1, 1), put(-8 & 0x7f, 1), put(RETURN, 1), put(10, 1), put(0, 1);
    put(personality ? *(uintptr_t *)(image.whole.start + routines[personality - 1]) : 0, 8), put(0, 1);
    end_entry(common);
    uint8_t *own = out;
    put(0, 4), put(own + 4 - common, 4);
    put((uintptr_t)image.whole.start + function.start, 8), put(image.whole.size, 8);
    put(8, 1), put(function.table ? (uintptr_t)image.whole.start + function.table : 0, 8);
    put_rules(function.encoding);
    end_entry(own);
    return own;
}

void *_Unwind_Find_FDE(char *address, struct bases *bases) {
    if ((size_t)(address - image.whole.start) >= image.whole.size)
        return ((typeof(&_Unwind_Find_FDE))dlsym(RTLD_NEXT, "_Unwind_Find_FDE"))(address, bases);
    struct function function = image.unwind_info.start ? look_up(address - image.whole.start) : (struct function){0};
    *bases = (struct bases){.function = image.whole.start + function.start};
    if (function.encoding == 0) return 0;
    return (function.encoding >> 24 & 15) == DWARF ? image.eh_frame.start + (function.encoding & 0xffffff) : describe(function);
}
