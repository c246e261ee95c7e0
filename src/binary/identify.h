/* Tells from its first bytes whether a file is a program that can be probed, and if not, why. */
#pragma once

#include "binary/binary.h"

#define ELF_MAX_SECTIONS (1U << 18)
#define ELF_MAX_PROGRAM_HEADERS 1024U
#define ELF_MAX_FILE_SIZE (UINT64_C(64) << 30)

/* Also bounds the header tables, for which libelf allocates without asking. */
MUST_CHECK struct error *identify_elf(int fd, const char *path, uint64_t file_size, enum arch *out);
