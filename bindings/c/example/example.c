/* Builds a function and runs it, catches its trap, runs LLVM text, and shows an error. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <subzero.h>

enum { DIVISION_BY_ZERO = 1 };

typedef struct {
    uint64_t quotient, remainder;
} division;

typedef division divide_function(uint64_t, uint64_t);

static void check(sz_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", sz_error_message(error));
        exit(1);
    }
}

static void define_divide(sz_module *module) {
    sz_type pair[] = {SZ_I64, SZ_I64};
    sz_signature signature = {.parameters = pair, .parameter_count = 2, .result = sz_struct_type(pair, 2)};
    sz_builder f = sz_define_function(module, "divide", &signature);
    sz_value a = sz_parameter(f, 0), b = sz_parameter(f, 1);
    sz_set_location(f, "divide.toy", 3, 0);
    sz_trap_if(f, sz_icmp(f, SZ_EQ, b, sz_int(f, SZ_I64, 0)), DIVISION_BY_ZERO);
    sz_value results[2];
    results[0] = sz_udiv(f, a, b);
    results[1] = sz_urem(f, a, b);
    sz_ret(f, sz_structure(f, results, 2));
}

static void divide_by_zero(void *divide) {
    ((divide_function *)divide)(1, 0);
}

static int twice(int number) {
    return 2 * number;
}

static void *find_import(void *context, const char *name) {
    (void)context;
    return strcmp(name, "twice") == 0 ? (void *)twice : NULL;
}

int main(void) {
    sz_jit *jit;
    check(sz_jit_new(NULL, &jit));
    check(sz_jit_import_with(jit, find_import, NULL));

    sz_module *module = sz_module_new();
    define_divide(module);
    sz_code *built;
    void *divide;
    check(sz_jit_add(jit, module, &built));
    check(sz_code_address(built, "divide", &divide));
    division result = ((divide_function *)divide)(47, 5);
    printf("47 = 5 * %d + %d\n", (int)result.quotient, (int)result.remainder);

    sz_place *trap;
    check(sz_jit_catch_trap(jit, divide_by_zero, divide, &trap));
    printf("trap %d in %s, at %s:%u\n", sz_place_trap_reason(trap), sz_place_function(trap), sz_place_file(trap),
           sz_place_line(trap));
    sz_place_free(trap);

    const char *text = "declare i32 @twice(i32)\n"
                       "define i32 @answer() { %all = call i32 @twice(i32 21)  ret i32 %all }";
    sz_code *read;
    void *answer;
    check(sz_jit_add_ir(jit, text, strlen(text), &read));
    check(sz_code_address(read, "answer", &answer));
    printf("the answer is %d\n", ((int (*)(void))answer)());

    sz_options *options = sz_options_new();
    sz_bytes *assembly;
    check(sz_options_set_target(options, "aarch64"));
    check(sz_options_set_file_type(options, SZ_ASSEMBLY));
    check(sz_module_translate(module, options, &assembly));
    printf("AArch64 %s udiv\n", strstr(sz_bytes_data(assembly), "udiv") ? "has" : "lacks");

    sz_signature to_float = {.result = SZ_F32};
    sz_builder faulty = sz_define_function(module, "faulty", &to_float);
    sz_ret(faulty, sz_int(faulty, SZ_I32, 1));
    sz_bytes *nothing;
    sz_error *error = sz_module_translate(module, NULL, &nothing);
    printf("%s\n", sz_error_message(error));

    sz_error_free(error);
    sz_bytes_free(assembly);
    sz_options_free(options);
    sz_code_free(read);
    sz_code_free(built);
    sz_module_free(module);
    sz_jit_free(jit);
}
