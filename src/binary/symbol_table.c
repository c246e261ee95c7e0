#include "binary/symbol_table.h"

#include <errno.h>
#include <gelf.h>

#include "base/cursor.h"

#define VERSION_HIDDEN 0x8000U

struct bytes string_table(struct bytes raw)
{
	const uint8_t *end = raw.size ? memrchr(raw.data, 0, raw.size) : NULL;

	return (struct bytes){ raw.data, end ? (size_t)(end - raw.data) + 1 : 0 };
}

const char *string_at(struct bytes strings, uint64_t offset)
{
	return offset < strings.size ? (const char *)strings.data + offset : NULL;
}

size_t symbol_entry_size(bool wide)
{
	return wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

size_t symbol_table_count(const struct symbol_table *table)
{
	return table->entries.size / symbol_entry_size(table->wide);
}

static Elf64_Sym widened_entry(const struct symbol_table *table, size_t index)
{
	Elf64_Sym wide;
	Elf32_Sym narrow;

	if (table->wide) {
		memcpy(&wide, table->entries.data + index * sizeof(wide), sizeof(wide));
		return wide;
	}
	memcpy(&narrow, table->entries.data + index * sizeof(narrow), sizeof(narrow));
	return (Elf64_Sym){ .st_name = narrow.st_name,
			    .st_info = narrow.st_info,
			    .st_shndx = narrow.st_shndx,
			    .st_value = narrow.st_value,
			    .st_size = narrow.st_size };
}

struct raw_symbol symbol_table_get(const struct symbol_table *table, size_t index)
{
	struct cursor versions = cursor_over(table->versions.data, table->versions.size);
	Elf64_Sym entry;
	uint16_t version;

	if (index >= symbol_table_count(table))
		return (struct raw_symbol){ .name = "" };
	entry = widened_entry(table, index);
	cursor_seek(&versions, index * sizeof(version));
	version = cursor_u16(&versions);
	return (struct raw_symbol){
		.name = string_at(table->strings, entry.st_name) ?: "",
		.value = entry.st_value,
		.size = entry.st_size,
		.type = ELF64_ST_TYPE(entry.st_info),
		.binding = ELF64_ST_BIND(entry.st_info),
		.section = entry.st_shndx,
		.version = version & ~VERSION_HIDDEN,
		.version_is_hidden = version & VERSION_HIDDEN,
	};
}

static struct error *section_bytes(Elf_Scn *section, uint32_t type, const char *path,
				   struct bytes *out)
{
	GElf_Shdr header;
	Elf_Data *data = NULL;

	errno = 0;
	if (gelf_getshdr(section, &header) && header.sh_type == type &&
	    !(header.sh_flags & SHF_COMPRESSED) && header.sh_size <= BINARY_MAX_TABLE_SIZE)
		data = elf_rawdata(section, NULL);
	if (!data && errno == ENOMEM)
		return error_no_memory();
	if (!data || (data->d_size && !data->d_buf))
		return error_new(ERROR_BAD_DATA, "%s is damaged: its symbol table cannot be read",
				 path);
	*out = (struct bytes){ data->d_buf, data->d_size };
	return NULL;
}

struct error *symbol_table_of_elf(Elf *elf, const char *path, struct symbol_table *out)
{
	*out = (struct symbol_table){ .wide = gelf_getclass(elf) == ELFCLASS64 };
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		errno = 0;
		if (!gelf_getshdr(section, &header))
			return errno == ENOMEM ? error_no_memory() : NULL;
		if (header.sh_type != SHT_SYMTAB)
			continue;
		TRY(section_bytes(section, SHT_SYMTAB, path, &out->entries));
		TRY(section_bytes(elf_getscn(elf, header.sh_link), SHT_STRTAB, path,
				  &out->strings));
		out->strings = string_table(out->strings);
		break;
	}
	return NULL;
}
