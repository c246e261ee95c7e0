#include "binary/names.h"

#include <setjmp.h>

#include "binary/demangle.h"
#include "binary/symbols.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* The demangler keeps its work on the stack, about 100 bytes for each byte of the name. */
#define MAX_MANGLED_LENGTH 4096

/* Back references let a short name stand for one of any length. */
#define MAX_READABLE_LENGTH 65536
#define MAX_EXPANSION 256

struct output {
	struct strbuf *text;
	size_t limit;
	jmp_buf too_long;
};

static void add_piece(const char *piece, size_t length, void *context)
{
	struct output *output = context;

	if (output->text->length + length > output->limit || output->text->failed)
		longjmp(output->too_long, 1);
	strbuf_add(output->text, piece, length);
}

bool name_is_mangled(const char *linker_name)
{
	return linker_name[0] == '_' && (linker_name[1] == 'Z' || linker_name[1] == 'R');
}

/* The callback forms hold no memory, so they can be left by longjmp. */
static bool run_demangler(int (*demangler)(const char *, int, demangle_callbackref, void *),
			  const char *name, int options, struct strbuf *out)
{
	const size_t start = out->length, room = strlen(name) * MAX_EXPANSION;
	struct output output = { out, start };

	output.limit += room < MAX_READABLE_LENGTH ? room : MAX_READABLE_LENGTH;
	if (setjmp(output.too_long) == 0)
		if (demangler(name, options, add_piece, &output))
			return true;
	out->length = start;
	return false;
}

bool demangle(struct strbuf *out, const char *name, size_t length, enum demangle_detail detail)
{
	static const int cxx_options[] = {
		[DEMANGLE_NAME] = DMGL_ANSI,
		[DEMANGLE_SIGNATURE] = DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP,
		[DEMANGLE_ALL] = DMGL_ANSI | DMGL_PARAMS,
	};
	char copy[MAX_MANGLED_LENGTH + 1];

	if (!name_is_mangled(name) || length > MAX_MANGLED_LENGTH)
		return false;
	memcpy(copy, name, length);
	copy[length] = '\0';
	/* Rust first: its legacy names are valid C++ names too. */
	return run_demangler(rust_demangle_callback, copy,
			     detail == DEMANGLE_ALL ? DMGL_VERBOSE : 0, out) ||
	       run_demangler(cplus_demangle_v3_callback, copy, cxx_options[detail], out);
}

/* Go writes a dot in the last part of a package's path as %2e. */
static void add_unmangled(struct strbuf *out, const char *name, size_t length)
{
	const char *escape;

	while ((escape = memmem(name, length, "%2e", 3))) {
		strbuf_add(out, name, escape - name);
		strbuf_putc(out, '.');
		length -= escape + 3 - name;
		name = escape + 3;
	}
	strbuf_add(out, name, length);
}

void name_readable(struct strbuf *out, const char *linker_name, enum name_style style)
{
	size_t length;
	enum clone_kind kind = symbol_clone_kind(linker_name, &length);

	if (demangle(out, linker_name, length,
		     style == NAME_SHORT ? DEMANGLE_NAME : DEMANGLE_SIGNATURE)) {
		if (style == NAME_FULL && kind != CLONE_NONE)
			strbuf_printf(out, " [clone %s]", linker_name + length);
		return;
	}
	/* "main.cold" can also be a whole function of Go's. */
	if (style == NAME_FULL || kind == CLONE_COLD)
		length = strlen(linker_name);
	add_unmangled(out, linker_name, length);
}

const char *name_readable_copy(struct arena *arena, const char *linker_name, enum name_style style)
{
	AUTO_STRBUF struct strbuf text = {};

	name_readable(&text, linker_name, style);
	return text.failed ? NULL : arena_strdup(arena, strbuf_text(&text));
}
