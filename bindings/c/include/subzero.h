/* Subzero, a fast code generator. This file is generated; docs/c.md introduces it.
 *
 * A function that gives an sz_error * has succeeded if that is NULL. Otherwise you own the error, and each result that
 * is a pointer is NULL. Free what you own once, with the sz_..._free of its type, which also takes NULL. Arrays and
 * strings are only read during the call. Strings are UTF-8. */

#ifndef SUBZERO_H
#define SUBZERO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sz_error sz_error;
typedef struct sz_bytes sz_bytes;
typedef struct sz_options sz_options;
typedef struct sz_module sz_module;
typedef struct sz_jit sz_jit;
typedef struct sz_code sz_code;
typedef struct sz_place sz_place;

typedef void *(*sz_importer)(void *context, const char *name);
typedef void (*sz_error_handler)(void *context, const sz_error *error);
typedef void (*sz_warning_handler)(void *context, const char *warning);
typedef void (*sz_callback)(void *context);

/* Plain values, which need no freeing. The first three belong to one function, and the others to one module. */
typedef struct { uint32_t opaque[2]; } sz_value;
typedef struct { uint32_t opaque[2]; } sz_block;
typedef struct { uint32_t opaque[3]; } sz_variable;
typedef struct { uint32_t opaque[2]; } sz_function;
typedef struct { uint32_t opaque[2]; } sz_symbol;
typedef struct { uint32_t opaque[2]; } sz_source_type;

/* Integers have no sign: the operations on them do. */
typedef uint32_t sz_type;
#define SZ_VOID ((sz_type)0)
#define SZ_I1 ((sz_type)9)
#define SZ_I8 ((sz_type)65)
#define SZ_I16 ((sz_type)129)
#define SZ_I32 ((sz_type)257)
#define SZ_I64 ((sz_type)513)
#define SZ_I128 ((sz_type)1025)
#define SZ_F32 ((sz_type)258)
#define SZ_F64 ((sz_type)514)
#define SZ_PTR ((sz_type)517)

/* ---- Translation ---- */

/* The input is damaged or breaks a rule; it is valid but not supported; the options are wrong; the system has
 * failed; or Subzero has a bug. */
typedef enum {
    SZ_ERROR_INVALID, SZ_ERROR_UNSUPPORTED, SZ_ERROR_OPTIONS, SZ_ERROR_SYSTEM, SZ_ERROR_INTERNAL
} sz_error_kind;

/* Good code, or the quickest translation. */
typedef enum {
    SZ_O2, SZ_OM1
} sz_recipe;

typedef enum {
    SZ_OBJECT, SZ_ASSEMBLY
} sz_file_type;

typedef enum {
    SZ_PIC, SZ_STATIC
} sz_relocation_model;

/* What is wrong, and where. The text lasts as long as the error. */
const char *sz_error_message(const sz_error *error);

/* The function at fault, or NULL. */
const char *sz_error_function(const sz_error *error);
sz_error_kind sz_error_kind_of(const sz_error *error);
void sz_error_free(sz_error *error);

/* The bytes last as long as their object. A zero byte follows them, so text is a string. */
const void *sz_bytes_data(const sz_bytes *bytes);
size_t sz_bytes_size(const sz_bytes *bytes);

/* A warning of the translation that made them, or NULL after the last. The text lasts as long as the bytes. */
const char *sz_bytes_warning(const sz_bytes *bytes, size_t index);
void sz_bytes_free(sz_bytes *bytes);

/* New options, which you own: SZ_O2, an object, position-independent, for the input's target or else the host.
 * Wherever options are asked for, NULL stands for these. Names are checked when the options are used. */
sz_options *sz_options_new(void);
void sz_options_free(sz_options *options);
sz_error *sz_options_set_recipe(sz_options *options, sz_recipe recipe);
sz_error *sz_options_set_file_type(sz_options *options, sz_file_type file_type);
sz_error *sz_options_set_relocation_model(sz_options *options, sz_relocation_model model);

/* A triple, or x86-64, x86-32, arm32, mips32 or aarch64. */
sz_error *sz_options_set_target(sz_options *options, const char *target);

/* A processor, by LLVM's name. */
sz_error *sz_options_set_cpu(sz_options *options, const char *cpu);

/* LLVM's features, such as "+sse4.2,-popcnt". */
sz_error *sz_options_set_features(sz_options *options, const char *features);

/* The most threads. By default there is one for each core. */
sz_error *sz_options_set_threads(sz_options *options, size_t threads);

/* Whether each function and each variable gets a section of its own. */
sz_error *sz_options_set_sections(sz_options *options, bool functions, bool data);

/* Whether loads, stores and jumps are confined to a region. */
sz_error *sz_options_set_sandbox(sz_options *options, bool sandbox);

/* Translates LLVM bitcode or text. You own the output. */
sz_error *sz_translate(const void *input, size_t size, const sz_options *options, sz_bytes **output);

/* ---- Modules ---- */

/* LLVM's conventions of these names. SZ_FAST and SZ_TAIL pass structs member by member, the others as C does. */
typedef enum {
    SZ_C, SZ_FAST, SZ_TAIL, SZ_COLD, SZ_PRESERVE_MOST,
    SZ_PRESERVE_ALL, SZ_PRESERVE_NONE, SZ_WIN64, SZ_SYSTEM_V, SZ_STDCALL
} sz_convention;

/* The type of a function. Leave at 0 what you do not need. */
typedef struct {
    const sz_type *parameters;
    size_t parameter_count;
    /* For several results, a struct. */
    sz_type result;
    sz_convention convention;
    /* A bit for each narrow integer parameter that travels as a signed number, the first lowest. */
    uint64_t signed_parameters;
    bool is_result_signed;
    bool is_variadic;
} sz_signature;

/* Some bytes; or so many zeros, if `bytes` is NULL; or an address, if `address` is not all 0. */
typedef struct {
    const void *bytes;
    size_t size;
    sz_symbol address;
} sz_piece;

/* The first contents of a constant or variable: pieces that follow each other without padding. */
typedef struct {
    const sz_piece *pieces;
    size_t piece_count;
    /* A power of two, or 0 for 16. */
    uint32_t align;
    bool is_writable;
    bool is_thread_local;
} sz_data;

/* A function whose body is being built. It lasts as long as its module, and needs no freeing. */
typedef struct {
    sz_module *module;
    sz_function function;
} sz_builder;

/* A vector of an integer or float. */
sz_type sz_vector_type(sz_type lane, uint8_t lanes);
sz_type sz_array_type(sz_type element, uint32_t length);

/* A struct, laid out as C would. Types belong to no module. */
sz_type sz_struct_type(const sz_type *members, size_t count);

/* An empty module for no target in particular, which you own. No call that adds to it fails: a mistake is
 * reported when the module is translated, printed or given to a JIT. One thread at a time may add to it. */
sz_module *sz_module_new(void);
void sz_module_free(sz_module *module);

/* Names a function, so that it can be called before it is defined. One that never is defined is an import. */
sz_function sz_declare_function(sz_module *module, const char *name, const sz_signature *signature);

/* Starts the body of a function, in its entry block. Any number of bodies may be under way. */
sz_builder sz_define_function(sz_module *module, const char *name, const sz_signature *signature);
sz_symbol sz_function_symbol(sz_function function);
sz_symbol sz_declare_data(sz_module *module, const char *name);
sz_symbol sz_declare_thread_local(sz_module *module, const char *name);
sz_symbol sz_define_data(sz_module *module, const char *name, const sz_data *data);

/* Hides a definition from other modules. */
void sz_make_internal(sz_module *module, sz_symbol symbol);

/* Translates the module to an object or to assembly text. You own the output. */
sz_error *sz_module_translate(const sz_module *module, const sz_options *options, sz_bytes **output);

/* Checks the module, and prints it as LLVM text. You own the output. */
sz_error *sz_module_to_llvm_text(const sz_module *module, const sz_options *options, sz_bytes **output);

/* ---- Instructions ---- */

/* How integers or addresses are compared: as signed numbers with S, and as unsigned ones with U. */
typedef enum {
    SZ_EQ, SZ_NE, SZ_SLT, SZ_SLE, SZ_SGT,
    SZ_SGE, SZ_ULT, SZ_ULE, SZ_UGT, SZ_UGE
} sz_condition;

/* How floats are compared. The first six are C's operators. */
typedef enum {
    SZ_FEQ, SZ_FNE, SZ_FLT, SZ_FLE, SZ_FGT,
    SZ_FGE, SZ_ORDERED, SZ_UNORDERED
} sz_float_condition;

typedef enum {
    SZ_EXCHANGE, SZ_ADD, SZ_SUB, SZ_AND, SZ_OR,
    SZ_XOR, SZ_SMIN, SZ_SMAX, SZ_UMIN, SZ_UMAX
} sz_atomic_op;

typedef enum {
    SZ_RELAXED, SZ_ACQUIRE, SZ_RELEASE, SZ_ACQ_REL, SZ_SEQ_CST
} sz_ordering;

/* The two results of an instruction. */
typedef struct {
    sz_value first;
    sz_value second;
} sz_pair;

typedef struct {
    int64_t value;
    sz_block block;
} sz_case;

/* A parameter, counted from 0. */
sz_value sz_parameter(sz_builder f, size_t index);
sz_type sz_type_of(sz_builder f, sz_value value);

/* Constants. An integer is truncated or sign-extended. A vector has the number in every lane. */
sz_value sz_int(sz_builder f, sz_type type, int64_t value);
sz_value sz_float(sz_builder f, sz_type type, double value);
sz_value sz_zero(sz_builder f, sz_type type);
sz_value sz_size_of(sz_builder f, sz_type type);
sz_value sz_address(sz_builder f, sz_symbol symbol);

/* A variable may be set any number of times, in any block. */
sz_value sz_get(sz_builder f, sz_variable variable);
void sz_set(sz_builder f, sz_variable variable, sz_value value);

/* A value that needs an input for each edge into the current block. */
sz_value sz_phi(sz_builder f, sz_type type);
void sz_add_phi_input(sz_builder f, sz_value phi, sz_block from, sz_value value);

/* Blocks may be filled in any order. A cold one is rarely reached. */
sz_block sz_new_block(sz_builder f);
sz_block sz_new_cold_block(sz_builder f);
sz_block sz_current_block(sz_builder f);
void sz_switch_to(sz_builder f, sz_block block);

/* These end the current block. After sz_trap_if, a new one is current. */
void sz_jump(sz_builder f, sz_block to);
void sz_branch(sz_builder f, sz_value condition, sz_block then, sz_block otherwise);
void sz_ret(sz_builder f, sz_value value);
void sz_ret_void(sz_builder f);
void sz_unreachable(sz_builder f);
void sz_trap(sz_builder f);
void sz_trap_with(sz_builder f, uint8_t reason);
void sz_trap_if(sz_builder f, sz_value condition, uint8_t reason);
void sz_resume(sz_builder f, sz_value exception, sz_value selector);
void sz_set_personality(sz_builder f, sz_function personality);

/* Inlines this function always, or never. */
void sz_set_inline(sz_builder f, bool always);

/* The further arguments of a variadic function. sz_va_forward gives what to pass to vprintf. */
sz_value sz_va_start(sz_builder f);
sz_value sz_va_arg(sz_builder f, sz_type type, sz_value list);
sz_value sz_va_forward(sz_builder f, sz_value list);

/* Arithmetic, also on each lane of vectors. As in LLVM, a division by zero or too wide a shift is undefined. */
sz_value sz_add(sz_builder f, sz_value a, sz_value b);
sz_value sz_sub(sz_builder f, sz_value a, sz_value b);
sz_value sz_mul(sz_builder f, sz_value a, sz_value b);
sz_value sz_sdiv(sz_builder f, sz_value a, sz_value b);
sz_value sz_udiv(sz_builder f, sz_value a, sz_value b);
sz_value sz_srem(sz_builder f, sz_value a, sz_value b);
sz_value sz_urem(sz_builder f, sz_value a, sz_value b);
sz_value sz_and(sz_builder f, sz_value a, sz_value b);
sz_value sz_or(sz_builder f, sz_value a, sz_value b);
sz_value sz_xor(sz_builder f, sz_value a, sz_value b);
sz_value sz_shl(sz_builder f, sz_value a, sz_value b);
sz_value sz_lshr(sz_builder f, sz_value a, sz_value b);
sz_value sz_ashr(sz_builder f, sz_value a, sz_value b);
sz_value sz_rotate_left(sz_builder f, sz_value a, sz_value b);
sz_value sz_rotate_right(sz_builder f, sz_value a, sz_value b);
sz_value sz_smin(sz_builder f, sz_value a, sz_value b);
sz_value sz_smax(sz_builder f, sz_value a, sz_value b);
sz_value sz_umin(sz_builder f, sz_value a, sz_value b);
sz_value sz_umax(sz_builder f, sz_value a, sz_value b);
sz_value sz_sadd_sat(sz_builder f, sz_value a, sz_value b);
sz_value sz_uadd_sat(sz_builder f, sz_value a, sz_value b);
sz_value sz_ssub_sat(sz_builder f, sz_value a, sz_value b);
sz_value sz_usub_sat(sz_builder f, sz_value a, sz_value b);
sz_value sz_smul_high(sz_builder f, sz_value a, sz_value b);
sz_value sz_umul_high(sz_builder f, sz_value a, sz_value b);
sz_value sz_not(sz_builder f, sz_value a);
sz_value sz_abs(sz_builder f, sz_value a);
sz_value sz_count_ones(sz_builder f, sz_value a);
sz_value sz_leading_zeros(sz_builder f, sz_value a);
sz_value sz_trailing_zeros(sz_builder f, sz_value a);
sz_value sz_swap_bytes(sz_builder f, sz_value a);
sz_value sz_reverse_bits(sz_builder f, sz_value a);

/* The wrapped result, and whether it overflowed. */
sz_pair sz_sadd_overflow(sz_builder f, sz_value a, sz_value b);
sz_pair sz_uadd_overflow(sz_builder f, sz_value a, sz_value b);
sz_pair sz_ssub_overflow(sz_builder f, sz_value a, sz_value b);
sz_pair sz_usub_overflow(sz_builder f, sz_value a, sz_value b);
sz_pair sz_smul_overflow(sz_builder f, sz_value a, sz_value b);
sz_pair sz_umul_overflow(sz_builder f, sz_value a, sz_value b);
sz_value sz_select(sz_builder f, sz_value condition, sz_value a, sz_value b);

/* sz_fmin and sz_fmax ignore a NaN; sz_fminimum and sz_fmaximum give it. */
sz_value sz_fadd(sz_builder f, sz_value a, sz_value b);
sz_value sz_fsub(sz_builder f, sz_value a, sz_value b);
sz_value sz_fmul(sz_builder f, sz_value a, sz_value b);
sz_value sz_fdiv(sz_builder f, sz_value a, sz_value b);
sz_value sz_frem(sz_builder f, sz_value a, sz_value b);
sz_value sz_copysign(sz_builder f, sz_value a, sz_value b);
sz_value sz_fmin(sz_builder f, sz_value a, sz_value b);
sz_value sz_fmax(sz_builder f, sz_value a, sz_value b);
sz_value sz_fminimum(sz_builder f, sz_value a, sz_value b);
sz_value sz_fmaximum(sz_builder f, sz_value a, sz_value b);
sz_value sz_fneg(sz_builder f, sz_value a);
sz_value sz_fabs(sz_builder f, sz_value a);
sz_value sz_sqrt(sz_builder f, sz_value a);
sz_value sz_floor(sz_builder f, sz_value a);
sz_value sz_ceil(sz_builder f, sz_value a);
sz_value sz_round_to_zero(sz_builder f, sz_value a);
sz_value sz_round_ties_even(sz_builder f, sz_value a);

/* a * b + c. sz_fma rounds once, and sz_fmuladd as is faster. */
sz_value sz_fma(sz_builder f, sz_value a, sz_value b, sz_value c);
sz_value sz_fmuladd(sz_builder f, sz_value a, sz_value b, sz_value c);

/* LLVM's casts. */
sz_value sz_trunc(sz_builder f, sz_type to, sz_value value);
sz_value sz_zext(sz_builder f, sz_type to, sz_value value);
sz_value sz_sext(sz_builder f, sz_type to, sz_value value);
sz_value sz_fptrunc(sz_builder f, sz_type to, sz_value value);
sz_value sz_fpext(sz_builder f, sz_type to, sz_value value);
sz_value sz_fptosi(sz_builder f, sz_type to, sz_value value);
sz_value sz_fptoui(sz_builder f, sz_type to, sz_value value);
sz_value sz_fptosi_sat(sz_builder f, sz_type to, sz_value value);
sz_value sz_fptoui_sat(sz_builder f, sz_type to, sz_value value);
sz_value sz_sitofp(sz_builder f, sz_type to, sz_value value);
sz_value sz_uitofp(sz_builder f, sz_type to, sz_value value);
sz_value sz_ptrtoint(sz_builder f, sz_type to, sz_value value);
sz_value sz_inttoptr(sz_builder f, sz_type to, sz_value value);
sz_value sz_bitcast(sz_builder f, sz_type to, sz_value value);

/* Addresses on the stack. A dynamic slot lasts until the function returns, or restores an earlier state. */
sz_value sz_stack_slot(sz_builder f, uint32_t size, uint32_t align);
sz_value sz_slot_for(sz_builder f, sz_type type);
sz_value sz_dynamic_slot(sz_builder f, sz_value size, uint32_t align);
sz_value sz_save_stack(sz_builder f);
sz_value sz_frame_address(sz_builder f);
sz_value sz_return_address(sz_builder f);
void sz_restore_stack(sz_builder f, sz_value state);

/* Addresses after `base`: some bytes on, of an element of an array, and of a member of a struct. */
sz_value sz_offset(sz_builder f, sz_value base, int32_t bytes);
sz_value sz_element(sz_builder f, sz_type type, sz_value base, sz_value index);
sz_value sz_field(sz_builder f, sz_type type, sz_value base, uint32_t index);
sz_value sz_load(sz_builder f, sz_type type, sz_value address);
sz_value sz_load_unaligned(sz_builder f, sz_type type, sz_value address);
sz_value sz_load_volatile(sz_builder f, sz_type type, sz_value address);
void sz_store(sz_builder f, sz_value address, sz_value value);
void sz_store_unaligned(sz_builder f, sz_value address, sz_value value);
void sz_store_volatile(sz_builder f, sz_value address, sz_value value);

/* The two places may overlap. */
void sz_copy_bytes(sz_builder f, sz_value to, sz_value from, sz_value count);
void sz_fill_bytes(sz_builder f, sz_value to, sz_value byte, sz_value count);

/* The members of a struct or array value. */
sz_value sz_member(sz_builder f, sz_value whole, uint32_t index);
sz_value sz_with_member(sz_builder f, sz_value whole, uint32_t index, sz_value member);

/* Vectors. */
sz_value sz_splat(sz_builder f, sz_value value, uint8_t lanes);
sz_value sz_extract_lane(sz_builder f, sz_value vector, sz_value lane);
sz_value sz_insert_lane(sz_builder f, sz_value vector, sz_value lane, sz_value value);
sz_value sz_pack_signed(sz_builder f, sz_value a, sz_value b);
sz_value sz_pack_unsigned(sz_builder f, sz_value a, sz_value b);
sz_value sz_mul_add_pairs(sz_builder f, sz_value a, sz_value b);
sz_value sz_sign_mask(sz_builder f, sz_value vector);
sz_value sz_load_low(sz_builder f, sz_type type, sz_value address, uint32_t bytes);
void sz_store_low(sz_builder f, sz_value address, sz_value vector, uint32_t bytes);

/* A new variable, which is set to `value` here. */
sz_variable sz_new_variable(sz_builder f, sz_value value);

/* Comparisons give an SZ_I1 for each lane. */
sz_value sz_icmp(sz_builder f, sz_condition condition, sz_value a, sz_value b);
sz_value sz_fcmp(sz_builder f, sz_float_condition condition, sz_value a, sz_value b);

/* A struct or vector of these values. */
sz_value sz_structure(sz_builder f, const sz_value *members, size_t count);
sz_value sz_vector(sz_builder f, const sz_value *lanes, size_t count);

/* The lanes with these numbers, where those of `b` follow those of `a`. */
sz_value sz_shuffle(sz_builder f, sz_value a, sz_value b, const uint32_t *lanes, size_t count);
void sz_switch(sz_builder f, sz_value value, const sz_case *cases, size_t count, sz_block otherwise);

/* How often each way is taken of the branch or switch that has just ended the block. A switch's default is last. */
void sz_set_weights(sz_builder f, const uint32_t *weights, size_t count);
sz_value sz_call(sz_builder f, sz_function function, const sz_value *arguments, size_t count);
sz_value sz_call_indirect(
    sz_builder f, const sz_signature *signature, sz_value callee, const sz_value *arguments, size_t count);

/* Ends the block with a jump to a function of the same signature; with SZ_TAIL, of the same result. */
void sz_tail_call(sz_builder f, sz_function function, const sz_value *arguments, size_t count);
void sz_tail_call_indirect(
    sz_builder f, const sz_signature *signature, sz_value callee, const sz_value *arguments, size_t count);

/* A call whose exceptions go to `handler`. After it, a new block is current. */
sz_value sz_invoke(sz_builder f, sz_function function, const sz_value *arguments, size_t count, sz_block handler);
sz_value sz_invoke_indirect(
    sz_builder f, const sz_signature *signature, sz_value callee, const sz_value *arguments, size_t count, sz_block handler);

/* A call during which a collector may move what the SZ_PTRs in `roots` point to. It gets a stack map with this
 * `id`, and the value at the same place of `moved`, which has room for `root_count`, stands for each root after it. */
sz_value sz_call_with_roots(
    sz_builder f, uint64_t id, sz_function function, const sz_value *arguments, size_t count, const sz_value *roots, sz_value *moved, size_t root_count);

/* Starts a handler, and gives the exception and the sz_type_id of the first of `catches` that matches. A symbol
 * that is all 0 matches all. Any other exception comes by with 0, and must go on by sz_resume. */
sz_pair sz_landing_pad(sz_builder f, const sz_symbol *catches, size_t count);
sz_value sz_type_id(sz_builder f, sz_symbol caught);

/* Atomic operations. An update gives the old contents; an exchange also whether it wrote. */
sz_value sz_atomic_load(sz_builder f, sz_type type, sz_value address, sz_ordering ordering);
void sz_atomic_store(sz_builder f, sz_value address, sz_value value, sz_ordering ordering);
sz_value sz_atomic_update(sz_builder f, sz_atomic_op op, sz_value address, sz_value value, sz_ordering ordering);
sz_pair sz_compare_exchange(sz_builder f, sz_value address, sz_value expected, sz_value new_, sz_ordering ordering);
void sz_fence(sz_builder f, sz_ordering ordering);

/* ---- Source ---- */

typedef struct {
    const char *name;
    uint32_t offset;
    sz_source_type type;
} sz_source_member;

/* Types as a debugger shows them. A pointer to a type that is all 0 points to anything. */
sz_source_type sz_source_signed(sz_module *module, const char *name, uint8_t bytes);
sz_source_type sz_source_unsigned(sz_module *module, const char *name, uint8_t bytes);
sz_source_type sz_source_float(sz_module *module, const char *name, uint8_t bytes);
sz_source_type sz_source_boolean(sz_module *module, const char *name);
sz_source_type sz_source_pointer(sz_module *module, sz_source_type to);
sz_source_type sz_source_array(sz_module *module, sz_source_type element, uint64_t length);
sz_source_type sz_source_structure(
    sz_module *module, const char *name, uint32_t bytes, const sz_source_member *members, size_t count);

/* Where the instructions are that follow. The first call also says where the function starts. */
void sz_set_location(sz_builder f, const char *file, uint32_t line, uint16_t column);

/* These let a debugger show a variable, the next parameter, or what a stack slot holds. */
void sz_describe_variable(sz_builder f, sz_variable variable, const char *name, sz_source_type type);
void sz_describe_parameter(sz_builder f, sz_variable variable, const char *name, sz_source_type type);
void sz_describe_slot(sz_builder f, sz_value slot, const char *name, sz_source_type type);

/* ---- The JIT ---- */

/* A JIT, which you own: a set of names that its modules share. Any number of threads may use it at once. */
sz_error *sz_jit_new(const sz_options *options, sz_jit **jit);

/* A new JIT, which you own, with the options of this one and none of its names or callbacks. They share their buffers. */
sz_error *sz_jit_sibling(const sz_jit *jit, sz_jit **sibling);

/* Its code may outlive it. */
void sz_jit_free(sz_jit *jit);

/* Offers a function or variable of yours to later modules. */
sz_error *sz_jit_define(const sz_jit *jit, const char *name, const void *address);

/* Has later modules ask `importer` for names that the JIT lacks. If it gives NULL, the process is searched.
 * `context` must last as long as the JIT and its code, and suit any thread. */
sz_error *sz_jit_import_with(const sz_jit *jit, sz_importer importer, void *context);

/* Lends `handler` the text of each warning of later translations. `context` is as for sz_jit_import_with. */
sz_error *sz_jit_warn_with(const sz_jit *jit, sz_warning_handler handler, void *context);

/* Lets each later module that exports this function replace it, also while other threads run it. */
sz_error *sz_jit_make_replaceable(const sz_jit *jit, const char *name);

/* Names the functions of later modules in /tmp/perf-PID.map. */
sz_error *sz_jit_write_perf_map(const sz_jit *jit);

/* Writes the code and lines of later modules to jit-PID.dump in `folder`, for `perf inject --jit`. */
sz_error *sz_jit_write_jitdump(const sz_jit *jit, const char *folder);

/* Tells GDB and LLDB of later modules: of all, or else of those with debug information. */
void sz_jit_register_with_debugger(const sz_jit *jit, bool all);

/* These put a module in memory. You own the code, and still own the module or the input. */
sz_error *sz_jit_add(const sz_jit *jit, const sz_module *module, sz_code **code);
sz_error *sz_jit_add_with(const sz_jit *jit, const sz_module *module, sz_recipe recipe, sz_code **code);

/* LLVM bitcode or text. Its constructors run now, and its destructors when it is freed. */
sz_error *sz_jit_add_ir(const sz_jit *jit, const void *input, size_t size, sz_code **code);

/* Each function is translated at its first call. If that fails, `on_error` is lent the error, and the call traps.
 * `context` must last as long as the code, and suit any thread. */
sz_error *sz_jit_add_lazily(
    const sz_jit *jit, const sz_module *module, sz_error_handler on_error, void *context, sz_code **code);
sz_error *sz_jit_add_ir_lazily(
    const sz_jit *jit, const void *input, size_t size, sz_error_handler on_error, void *context, sz_code **code);

/* These translate a module to bytes for sz_jit_load, which you own. */
sz_error *sz_jit_save(const sz_jit *jit, const sz_module *module, sz_bytes **saved);
sz_error *sz_jit_save_ir(const sz_jit *jit, const void *input, size_t size, sz_bytes **saved);

/* What another version or processor has saved is SZ_ERROR_UNSUPPORTED. The bytes are machine code, so trust them. */
sz_error *sz_jit_load(const sz_jit *jit, const void *saved, size_t size, sz_code **code);

/* The address of a function or variable that the module exports. It lasts as long as the code. */
sz_error *sz_code_address(const sz_code *code, const char *name, void **address);

/* The module's stack maps, as LLVM's section .llvm_stackmaps has them. They last as long as the code. */
const void *sz_code_stack_maps(const sz_code *code, size_t *size);

/* Withdraws the module's names. Its memory goes once no other module imports from it; no thread may run it then. */
void sz_code_free(sz_code *code);

/* Calls `callback`. If generated code traps or faults meanwhile, that ends the call as longjmp would, and you own
 * the place in `trap`; otherwise that is NULL. The first call installs signal handlers, which pass on all else. */
sz_error *sz_jit_catch_trap(const sz_jit *jit, sz_callback callback, void *context, sz_place **trap);

/* The place of an instruction in generated code, which you own; or NULL. */
sz_place *sz_locate(const void *address);

/* The text lasts as long as the place. */
const char *sz_place_function(const sz_place *place);
size_t sz_place_offset(const sz_place *place);

/* Where it is in the source; or NULL and 0, without debug information. */
const char *sz_place_file(const sz_place *place);
uint32_t sz_place_line(const sz_place *place);
uint32_t sz_place_column(const sz_place *place);

/* The reason of sz_trap_with or sz_trap_if, or -1. */
int32_t sz_place_trap_reason(const sz_place *place);

/* Whether the trap was an access to memory that is not allowed, which includes an overflow of the stack. */
bool sz_place_is_fault(const sz_place *place);
void sz_place_free(sz_place *place);

#ifdef __cplusplus
}
#endif

#endif
