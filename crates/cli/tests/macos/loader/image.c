/* Maps the segments, applies the chained fixups, and runs the initializers and `main`. */
#define _GNU_SOURCE
#include "loader.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { LC_SYMTAB = 2, LC_SEGMENT_64 = 0x19, LC_MAIN = 0x80000028, LC_DYLD_CHAINED_FIXUPS = 0x80000034 };
enum { TERMINATORS = 0xa, THREAD_DATA = 0x11, THREAD_ZEROS = 0x12, INITIALIZER_OFFSETS = 0x16 };
enum { HEADER_BYTES = 32, WEAK_LOOKUP = -3, EXTERNAL_IN_SECTION = 0xf };

struct command { uint32_t kind, size, words[4]; };
struct section { char name[16], segment[16]; uint64_t address, size; uint32_t offset, align, relocations[2], flags, reserved[3]; };
struct segment {
    uint32_t kind, command_size;
    char name[16];
    uint64_t address, size, offset, file_size;
    uint32_t most_access, access, count, flags;
    struct section sections[];
};
struct symbol { uint32_t name; uint8_t type, section; uint16_t description; uint64_t value; };
struct fixups { uint32_t version, starts, imports, names, import_count, import_format; };
struct chains { uint32_t size; uint16_t page_size, format; uint64_t offset; uint32_t limit; uint16_t page_count, starts[]; };

struct image image;
static char *file;
/* What to add to an address that the linker has chosen. */
static uintptr_t slide;

#define EACH_COMMAND(type, name, wanted) \
    for (type *name = (type *)(file + HEADER_BYTES); (char *)name < file + HEADER_BYTES + ((uint32_t *)file)[5]; \
         name = (type *)((char *)name + ((struct command *)name)->size)) \
        if (name->kind == (wanted))
#define EACH_SEGMENT(name) EACH_COMMAND(struct segment, name, LC_SEGMENT_64) if (name->access != 0)
#define EACH_SECTION(name) \
    EACH_SEGMENT(segment) for (struct section *name = segment->sections; name < segment->sections + segment->count; name++)

static struct span span_of(struct section *section) { return (struct span){(char *)(section->address + slide), section->size}; }

static void map_segments(void) {
    uint64_t start = UINT64_MAX, end = 0;
    EACH_SEGMENT(segment) {
        start = segment->address < start ? segment->address : start;
        end = segment->address + segment->size;
    }
    /* No section is more aligned than this. */
    size_t align = 1 << 16;
    char *room = mmap(0, end - start + align, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) FAIL("no memory");
    image.whole = (struct span){room + -(uintptr_t)room % align, end - start};
    slide = (uintptr_t)image.whole.start - start;
    EACH_SEGMENT(segment) memcpy((char *)(segment->address + slide), file + segment->offset, segment->file_size);
    EACH_SECTION(section) {
        struct span span = span_of(section);
        if (!strncmp(section->name, "__unwind_info", 16)) image.unwind_info = span;
        if (!strncmp(section->name, "__eh_frame", 16)) image.eh_frame = span;
        if ((uint8_t)section->flags == THREAD_DATA || (uint8_t)section->flags == THREAD_ZEROS) {
            image.template.start = image.template.start ?: span.start;
            image.template.size = span.start + span.size - image.template.start;
        }
    }
}

static uintptr_t own_symbol(const char *name) {
    EACH_COMMAND(struct command, table, LC_SYMTAB) {
        struct symbol *symbols = (struct symbol *)(file + table->words[0]);
        for (struct symbol *symbol = symbols; symbol < symbols + table->words[1]; symbol++)
            if (symbol->type == EXTERNAL_IN_SECTION && !strcmp(file + table->words[2] + symbol->name, name))
                return symbol->value + slide;
    }
    FAIL("the image lacks its weak symbol %s", name);
}

static uintptr_t import(struct fixups *fixups, uint32_t index) {
    /* The three formats have no addend, one of 4 bytes, and one of 8. */
    int is_wide = fixups->import_format == 3;
    uint32_t *entry = (uint32_t *)((char *)fixups + fixups->imports) + (index << (fixups->import_format - 1));
    int library = (int8_t)entry[0], is_weak = entry[0] >> (is_wide ? 16 : 8) & 1;
    int64_t addend = is_wide ? *(int64_t *)(entry + 2) : fixups->import_format == 2 ? (int32_t)entry[1] : 0;
    const char *name = (char *)fixups + fixups->names + (is_wide ? entry[1] : entry[0] >> 9);
    if (library == WEAK_LOOKUP) return own_symbol(name) + addend;
    void *address = *name != '_' ? 0 : substitute(name + 1) ?: dlsym(RTLD_DEFAULT, name + 1);
    if (!address && !is_weak) FAIL("no symbol %s", name);
    return (uintptr_t)address + addend;
}

static void follow_chain(struct fixups *fixups, char *place) {
    for (uint64_t word, step = 1; step != 0; place += 4 * step) {
        memcpy(&word, place, 8);
        step = word >> 51 & 0xfff;
        word = word >> 63 ? import(fixups, word & 0xffffff) + (word >> 24 & 0xff)
                          : ((word & 0xfffffffff) + slide) | (word >> 36 & 0xff) << 56;
        memcpy(place, &word, 8);
    }
}

static void apply_fixups(struct fixups *fixups) {
    uint32_t *segments = (uint32_t *)((char *)fixups + fixups->starts);
    for (uint32_t index = 1; index <= segments[0]; index++) {
        struct chains *chains = (struct chains *)((char *)segments + segments[index]);
        for (int page = 0; segments[index] != 0 && page < chains->page_count; page++) {
            if (chains->format != 2) FAIL("pointers of format %d", chains->format);
            if (chains->starts[page] != 0xffff)
                follow_chain(fixups, image.whole.start + chains->offset + page * chains->page_size + chains->starts[page]);
        }
    }
}

int main(int count, char **words) {
    struct stat status;
    int descriptor = count > 1 ? open(words[1], O_RDONLY) : -1;
    if (fstat(descriptor, &status) != 0) FAIL("usage: loader EXECUTABLE [ARGUMENT...]");
    file = mmap(0, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (file == MAP_FAILED || *(uint32_t *)file != 0xfeedfacf) FAIL("%s is no Mach-O file", words[1]);
    map_segments();
    EACH_COMMAND(struct command, command, LC_DYLD_CHAINED_FIXUPS) apply_fixups((struct fixups *)(file + command->words[0]));
    EACH_SEGMENT(segment) {
        char *start = (char *)(segment->address + slide);
        mprotect(start, segment->size, segment->access);
        __builtin___clear_cache(start, start + segment->file_size);
    }
    EACH_SECTION(section) {
        struct span span = span_of(section);
        for (size_t at = 0; (uint8_t)section->flags == TERMINATORS && at < span.size; at += 8)
            atexit(*(void (**)(void))(span.start + at));
    }
    EACH_SECTION(section) {
        struct span span = span_of(section);
        for (size_t at = 0; (uint8_t)section->flags == INITIALIZER_OFFSETS && at < span.size; at += 4)
            ((void (*)(void))(image.whole.start + *(uint32_t *)(span.start + at)))();
    }
    EACH_COMMAND(struct command, entry, LC_MAIN)
        return ((int (*)(int, char **))(image.whole.start + entry->words[0]))(count - 1, words + 1);
    FAIL("no entry point");
}
