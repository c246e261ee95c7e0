#include "binary/file_image.h"

#include <sys/mman.h>

#include "base/io.h"

#define CHUNK_SIZE UINT64_C(8192)

/* Only address space: a page costs memory once it has been read into. */
static struct error *reserve(struct file_image *image)
{
	AUTO_FREE uint8_t *flags = calloc(image->size / CHUNK_SIZE + 1, 1);
	void *data;

	TRY_ALLOC(flags);
	data = mmap(NULL, image->size + 1, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (data == MAP_FAILED)
		return error_no_memory();
	madvise(data, image->size + 1, MADV_NOHUGEPAGE);
	image->data = data;
	image->chunk_is_loaded = TAKE(flags);
	return NULL;
}

static struct error *load_chunks(struct file_image *image, uint64_t first, uint64_t limit)
{
	uint64_t start = first * CHUNK_SIZE;
	uint64_t end = limit * CHUNK_SIZE < image->size ? limit * CHUNK_SIZE : image->size;

	TRY(read_exactly(image->fd, image->name, image->data + start, end - start, start));
	memset(image->chunk_is_loaded + first, 1, limit - first);
	return NULL;
}

struct error *file_image_read(struct file_image *image, uint64_t offset, uint64_t size,
			      struct bytes *out)
{
	uint64_t limit = (offset + size + CHUNK_SIZE - 1) / CHUNK_SIZE;

	if (offset > image->size || size > image->size - offset)
		return error_new(ERROR_BAD_DATA, "%s is cut off: it refers to bytes past its end",
				 image->name);
	if (size > BINARY_MAX_TABLE_SIZE)
		return error_new(ERROR_BAD_DATA, "%s has a table larger than the limit of 1 GiB",
				 image->name);
	if (!image->data)
		TRY(reserve(image));
	for (uint64_t chunk = offset / CHUNK_SIZE; chunk < limit; chunk++) {
		uint64_t first = chunk;

		while (chunk < limit && !image->chunk_is_loaded[chunk])
			chunk++;
		if (chunk > first)
			TRY(load_chunks(image, first, chunk));
	}
	*out = (struct bytes){ image->data + offset, size };
	return NULL;
}

void file_image_clear(struct file_image *image)
{
	if (image->data)
		munmap(image->data, image->size + 1);
	free(image->chunk_is_loaded);
	image->data = image->chunk_is_loaded = NULL;
}
