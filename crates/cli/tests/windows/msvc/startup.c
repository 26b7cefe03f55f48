/* What the static part of Microsoft's C library gives a program. */

typedef void (*Constructor)(void);

int main(void);
void ExitProcess(unsigned);

#define IN(name) __attribute__((section(name), used))

IN(".CRT$XCA") static const Constructor first_constructor = 0;
IN(".CRT$XCZ") static const Constructor last_constructor = 0;
IN(".tls") char _tls_start = 0;
IN(".tls$ZZZ") char _tls_end = 0;

unsigned _tls_index;
static const Constructor no_callbacks = 0;
const struct { const void *start, *end, *index, *callbacks; unsigned zeros, flags; } _tls_used =
    {&_tls_start, &_tls_end, &_tls_index, &no_callbacks, 0, 0};

int _fltused;
const void *const type_info_table __asm__("??_7type_info@@6B@") = 0;
unsigned long long __security_cookie = 0x2b992ddfa232;

void __security_check_cookie(unsigned long long found) {
    if (found != __security_cookie) ExitProcess(3);
}

void start(void) {
    const Constructor *volatile first = &first_constructor, *volatile last = &last_constructor;
    for (const Constructor *each = first; each != last; each++)
        if (*each) (*each)();
    ExitProcess(main());
}
