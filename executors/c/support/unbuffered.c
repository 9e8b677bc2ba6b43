/* Linked into every program, since a crash would lose what stdio had buffered. A preloaded library
 * would do as well, but would reach the program's children and break their AddressSanitizer. */
#include <stdio.h>

__attribute__((constructor(101))) static void unbuffer(void) { setvbuf(stdout, NULL, _IONBF, 0); }
