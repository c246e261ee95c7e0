/* The kernel's release as a number, for faults that cannot be tested for without harm. */
#pragma once

#define RELEASE(major, minor, patch) ((major) << 24 | (minor) << 16 | (patch))

/* From text that starts like "6.12.43". What is missing is 0. */
unsigned long release_number(const char *text);

/* From those two fields of uname. Debian has its patch level only in the second. */
unsigned long release_upstream(const char *release, const char *version);
