// The header suits C++, and mistakes of the caller become errors.

#include <subzero.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

static void expect(sz_error *error, sz_error_kind kind, const char *part) {
    if (!error || sz_error_kind_of(error) != kind || !std::strstr(sz_error_message(error), part)) {
        std::fprintf(stderr, "expected `%s`, found `%s`\n", part, error ? sz_error_message(error) : "success");
        std::exit(1);
    }
    sz_error_free(error);
}

template <typename Mistake> static void expect_of_body(sz_error_kind kind, const char *part, Mistake mistake) {
    sz_module *module = sz_module_new();
    sz_signature signature = {};
    sz_builder f = sz_define_function(module, "f", &signature);
    mistake(f);
    sz_ret_void(f);
    sz_bytes *output;
    expect(sz_module_translate(module, nullptr, &output), kind, part);
    sz_module_free(module);
}

static bool warnings_are_heard() {
    const char *text = "declare void @old() \"dontcall-warn\"=\"use the new one\" define void @f() { call void @old() ret void }";
    sz_bytes *output;
    sz_jit *first, *jit;
    int heard = 0;
    auto hear = [](void *heard, const char *warning) { *static_cast<int *>(heard) += !!std::strstr(warning, "new one"); };
    if (sz_translate(text, std::strlen(text), nullptr, &output) || sz_jit_new(nullptr, &first) || sz_jit_sibling(first, &jit))
        return false;
    hear(&heard, sz_bytes_warning(output, 0));
    return !sz_bytes_warning(output, 1) && !sz_jit_warn_with(jit, hear, &heard) &&
           !sz_jit_save_ir(jit, text, std::strlen(text), &output) && heard == 2;
}

int main() {
    sz_bytes *output;
    expect(sz_translate(nullptr, 4, nullptr, &output), SZ_ERROR_INVALID, "NULL");
    expect(sz_translate("", 0, nullptr, nullptr), SZ_ERROR_INVALID, "NULL");
    sz_options *options = sz_options_new();
    expect(sz_options_set_target(options, "\xff"), SZ_ERROR_INVALID, "UTF-8");
    sz_error_free(sz_options_set_target(options, "vax"));
    const char *text = "define void @f() { ret void }";
    expect(sz_translate(text, std::strlen(text), options, &output), SZ_ERROR_UNSUPPORTED, "vax");
    sz_options_free(options);

    expect_of_body(SZ_ERROR_INVALID, "another function", [](sz_builder f) { sz_store(f, sz_value{}, sz_value{}); });
    expect_of_body(SZ_ERROR_INVALID, "no value of its enum", [](sz_builder f) { sz_fence(f, sz_ordering(7)); });
    expect_of_body(SZ_ERROR_INVALID, "NULL", [](sz_builder f) { sz_structure(f, nullptr, 2); });
    // A block that was never made gets past the builder's checks, and the panic stops at the boundary.
    expect_of_body(SZ_ERROR_INTERNAL, "internal error", [](sz_builder f) {
        sz_block forged = sz_current_block(f);
        forged.opaque[1] = 1000;
        sz_switch_to(f, forged);
    });
    return output != nullptr || !warnings_are_heard();
}
