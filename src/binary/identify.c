#include "binary/identify.h"

#include <elf.h>
#include <inttypes.h>
#include <stddef.h>

#include "base/cursor.h"
#include "base/io.h"

#define HEAD_SIZE 256

struct elf_header {
	size_t word_size;
	uint16_t type, machine;
	uint64_t program_offset, section_offset;
	uint64_t program_count, section_count;
	uint16_t program_entry_size, section_entry_size;
};

static struct error *refuse_script(const char *path, const char *head)
{
	const char *line = head + 2 + strspn(head + 2, " \t");
	struct error *error = error_new(ERROR_UNSUPPORTED, "%s is a script, run by '%.*s'", path,
					(int)strcspn(line, "\r\n"), line);

	return error_hint(error, "only machine code can be probed: give -x the interpreter, or the "
				 "program that the script starts");
}

static struct error *refuse_other_file(const char *path, const char *head, uint64_t size)
{
	if (size == 0)
		return error_new(ERROR_BAD_DATA, "%s is empty", path);
	if (strncmp(head, "#!", 2) == 0)
		return refuse_script(path, head);
	if (strstr(head, "GNU ld script") || strncmp(head, "INPUT", 5) == 0)
		return error_hint(
			error_new(ERROR_UNSUPPORTED, "%s is a linker script", path),
			"give -x the library's name, such as libc, or its versioned file");
	if (strncmp(head, "!<arch>", 7) == 0)
		return error_hint(error_new(ERROR_UNSUPPORTED, "%s is a static library", path),
				  "give -x the program that it was linked into");
	return error_new(ERROR_UNSUPPORTED, "%s is not an ELF program or library", path);
}

static const char *machine_name(uint16_t machine)
{
	static const struct {
		uint16_t machine;
		const char *name;
	} names[] = {
		{ EM_ARM, "32-bit Arm" }, { EM_RISCV, "RISC-V" },
		{ EM_PPC, "PowerPC" },	  { EM_PPC64, "PowerPC" },
		{ EM_S390, "s390" },	  { EM_MIPS, "MIPS" },
		{ EM_SPARCV9, "SPARC" },  { EM_BPF, "BPF" },
		{ EM_X86_64, "x32" },	  { EM_AARCH64, "big-endian or ILP32 Arm" },
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (names[i].machine == machine)
			return names[i].name;
	return "unknown";
}

static struct error *refuse_machine(const char *path, uint16_t machine)
{
	return error_hint(error_new(ERROR_UNSUPPORTED,
				    "%s is built for a foreign architecture: %s (ELF machine %u)",
				    path, machine_name(machine), machine),
			  "nsprobe reads x86-64, 32-bit x86 and arm64 programs");
}

static struct error *cut_off(const char *path, uint64_t size, const char *what)
{
	return error_new(ERROR_BAD_DATA, "%s is cut off: its %" PRIu64 " bytes end before its %s",
			 path, size, what);
}

static bool read_header(struct cursor head, struct elf_header *out)
{
	out->word_size = head.data[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	cursor_seek(&head, EI_NIDENT);
	out->type = cursor_u16(&head);
	out->machine = cursor_u16(&head);
	cursor_take(&head, sizeof(Elf32_Word) + out->word_size); /* version, entry */
	out->program_offset = cursor_uint(&head, out->word_size);
	out->section_offset = cursor_uint(&head, out->word_size);
	cursor_take(&head, sizeof(Elf32_Word) + sizeof(Elf32_Half)); /* flags, header size */
	out->program_entry_size = cursor_u16(&head);
	out->program_count = cursor_u16(&head);
	out->section_entry_size = cursor_u16(&head);
	out->section_count = cursor_u16(&head);
	return !head.overrun;
}

static struct error *check_kind(const char *path, const struct elf_header *header, enum arch *out)
{
	if (header->machine == EM_X86_64 && header->word_size == 8)
		*out = ARCH_X86_64;
	else if (header->machine == EM_386 && header->word_size == 4)
		*out = ARCH_X86_32;
	else if (header->machine == EM_AARCH64 && header->word_size == 8)
		*out = ARCH_ARM64;
	else
		return refuse_machine(path, header->machine);
	if (header->type == ET_EXEC || header->type == ET_DYN)
		return NULL;
	return error_new(ERROR_UNSUPPORTED, "%s is %s, not a program or library", path,
			 header->type == ET_REL	   ? "an object file"
			 : header->type == ET_CORE ? "a core dump"
						   : "an ELF file of an unknown type");
}

static bool table_fits(uint64_t offset, uint64_t count, uint64_t entry_size, uint64_t file_size)
{
	return offset <= file_size && count <= (file_size - offset) / entry_size;
}

static struct error *check_tables(int fd, const char *path, uint64_t size,
				  struct elf_header *header)
{
	bool wide = header->word_size == 8;
	size_t program_entry = wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	size_t section_entry = wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	size_t size_member = wide ? offsetof(Elf64_Shdr, sh_size) : offsetof(Elf32_Shdr, sh_size);

	if (header->program_entry_size != program_entry ||
	    header->program_count > ELF_MAX_PROGRAM_HEADERS)
		return error_new(ERROR_BAD_DATA, "%s is damaged: bad program headers", path);
	if (!table_fits(header->program_offset, header->program_count, program_entry, size))
		return cut_off(path, size, "program headers");
	if (!header->section_offset)
		return NULL;
	if (!table_fits(header->section_offset, header->section_count ?: 1, section_entry, size))
		return cut_off(path, size, "section headers");
	/* A count too large for the file header is kept in the first section's. */
	if (!header->section_count)
		TRY(read_exactly(fd, path, &header->section_count, header->word_size,
				 header->section_offset + size_member));
	if (header->section_count > ELF_MAX_SECTIONS)
		return error_new(ERROR_BAD_DATA, "%s has more sections than the limit of %u", path,
				 ELF_MAX_SECTIONS);
	return NULL;
}

struct error *identify_elf(int fd, const char *path, uint64_t file_size, enum arch *out)
{
	char head[HEAD_SIZE + 1] = "";
	size_t size = file_size < HEAD_SIZE ? file_size : HEAD_SIZE;
	struct elf_header header;

	TRY(read_exactly(fd, path, head, size, 0));
	if (memcmp(head, ELFMAG, SELFMAG) != 0)
		return refuse_other_file(path, head, size);
	if (file_size > ELF_MAX_FILE_SIZE)
		return error_new(ERROR_BAD_DATA, "%s is larger than the limit of 64 GiB", path);
	if (!read_header(cursor_over(head, size), &header))
		return cut_off(path, size, "ELF header");
	if (head[EI_DATA] == ELFDATA2MSB)
		return refuse_machine(path, __builtin_bswap16(header.machine));
	TRY(check_kind(path, &header, out));
	return check_tables(fd, path, file_size, &header);
}
