/*
 * A private copy of the parts of a file that have been asked for. It stands in for a mapping, which
 * would raise SIGBUS if the file's owner made it shorter.
 */
#pragma once

#include "binary/binary.h"

/* Start with the first three members set. The descriptor and the name are borrowed. */
struct file_image {
	int fd;
	const char *name;
	uint64_t size;
	uint8_t *data;
	uint8_t *chunk_is_loaded;
};

/* The bytes stay in place until file_image_clear. */
MUST_CHECK struct error *file_image_read(struct file_image *image, uint64_t offset, uint64_t size,
					 struct bytes *out);
void file_image_clear(struct file_image *image);
