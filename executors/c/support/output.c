/* Linked into every program, so that stdout is quick and a crash or a timeout loses none of it.
 *
 * stdout starts unbuffered, and so keeps its order with write(), system() and child processes. Once
 * the program prints in a burst it is buffered, as a plain program's is, and a fatal signal flushes it.
 * The functions here stand in for libc's to notice that, also when libstdc++ calls them. A preloaded
 * library would reach the program's children, and break their AddressSanitizer. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdbool.h>
#include <time.h>
#include <wchar.h>

#undef fwrite_unlocked

enum { BURST_CALLS = 1000, BURST_MILLISECONDS = 1000 };

static int is_settled;
static volatile sig_atomic_t is_printing, postponed;

#define REAL(name) (real_##name ? real_##name : (real_##name = dlsym(RTLD_NEXT, #name)))

static int (*real_setvbuf)(FILE *, char *, int, size_t);

static void flush(void) { fflush(stdout); }

static void flush_and_die(int number) {
  fflush_unlocked(stdout);
  sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  pthread_kill(pthread_self(), number); /* A program may well have a `raise` of its own. */
}

/* A signal from outside may come in the middle of a write, which a flush would then repeat. */
static void on_signal(int number, siginfo_t *about, void *context) {
  int is_fault = about->si_code > 0 || number == SIGABRT;
  if (is_printing && !is_fault) postponed = number;
  else flush_and_die(number);
}

static void start_buffering(void) {
  static char buffer[4096], stack[1 << 16]; /* A stack that has overflowed has no room for a handler. */
  static const int fatal[] = {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM, SIGTRAP, SIGXCPU};
  struct sigaction rescue = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART}, own;
  stack_t spare = {.ss_sp = stack, .ss_size = sizeof stack}, own_stack;

  is_settled = 1;
  if (__fbufsize(stdout) > 1) return; /* It has a buffer already, as after freopen. */
  if (!sigaltstack(NULL, &own_stack) && own_stack.ss_flags & SS_DISABLE) sigaltstack(&spare, NULL);
  for (size_t at = 0; at < sizeof fatal / sizeof *fatal; at++) {
    if (!sigaction(fatal[at], NULL, &own) && own.sa_handler == SIG_DFL) sigaction(fatal[at], &rescue, NULL);
  }
  pthread_atfork(flush, NULL, NULL);
  REAL(setvbuf)(stdout, buffer, _IOFBF, sizeof buffer);
}

static void count_call(void) {
  static long calls, began;
  struct timespec time;
  flockfile(stdout);
  if (!is_settled && calls++ % BURST_CALLS == 0) {
    clock_gettime(CLOCK_MONOTONIC, &time);
    long now = time.tv_sec * 1000 + time.tv_nsec / 1000000;
    if (calls > 1 && now - began < BURST_MILLISECONDS) start_buffering();
    began = now;
  }
  funlockfile(stdout);
}

static inline void enter(FILE *stream) {
  if (!is_settled && stream == stdout) count_call();
  is_printing = 1;
}

static inline void leave(void) {
  is_printing = 0;
  if (postponed) flush_and_die(postponed);
}

/* Each is weak, since a program may have a function of that name itself. */
#define STAND_IN(type, name, parameters, arguments, stream) \
  static type(*real_##name) parameters;                     \
  __attribute__((weak)) type name parameters {              \
    enter(stream);                                          \
    type result = REAL(name) arguments;                     \
    leave();                                                \
    return result;                                          \
  }

STAND_IN(int, putchar, (int c), (c), stdout)
STAND_IN(int, puts, (const char *text), (text), stdout)
STAND_IN(int, putc, (int c, FILE *to), (c, to), to)
STAND_IN(int, fputc, (int c, FILE *to), (c, to), to)
STAND_IN(int, __overflow, (FILE * to, int c), (to, c), to) /* putchar_unlocked comes to this. */
STAND_IN(int, fputs, (const char *text, FILE *to), (text, to), to)
STAND_IN(size_t, fwrite, (const void *data, size_t size, size_t count, FILE *to), (data, size, count, to), to)
STAND_IN(int, fputs_unlocked, (const char *text, FILE *to), (text, to), to)
STAND_IN(size_t, fwrite_unlocked, (const void *data, size_t size, size_t count, FILE *to), (data, size, count, to), to)
STAND_IN(int, vfprintf, (FILE * to, const char *format, va_list values), (to, format, values), to)
STAND_IN(int, fflush, (FILE * stream), (stream), NULL)

#define WITH_VALUES(stream)                          \
  va_list values;                                    \
  va_start(values, format);                          \
  int result = vfprintf(stream, format, values);     \
  va_end(values);                                    \
  return result;

__attribute__((weak)) int printf(const char *format, ...) { WITH_VALUES(stdout) }
__attribute__((weak)) int fprintf(FILE *to, const char *format, ...) { WITH_VALUES(to) }

/* wcout comes to this. A stream of wide characters cannot be given a buffer later. */
__attribute__((weak)) wint_t putwc(wchar_t c, FILE *to) {
  if (!is_settled && to == stdout) start_buffering();
  return fputwc(c, to);
}

/* This is sync_with_stdio. Once cout has its own buffer, only one for stdout gives the usual order. */
__attribute__((weak)) bool _ZNSt8ios_base15sync_with_stdioEb(bool is_synced) {
  static bool (*real__ZNSt8ios_base15sync_with_stdioEb)(bool);
  if (!is_settled && !is_synced) start_buffering();
  return REAL(_ZNSt8ios_base15sync_with_stdioEb)(is_synced);
}

/* What a program chooses itself stays. If it brings no buffer, libc would keep the one of one byte. */
__attribute__((weak)) int setvbuf(FILE *stream, char *buffer, int mode, size_t size) {
  if (stream == stdout && mode != _IONBF && !buffer) start_buffering();
  is_settled |= stream == stdout;
  return REAL(setvbuf)(stream, buffer, mode, size);
}

__attribute__((weak)) void setbuf(FILE *stream, char *buffer) {
  setvbuf(stream, buffer, buffer ? _IOFBF : _IONBF, BUFSIZ);
}

__attribute__((constructor(101))) static void start_unbuffered(void) { REAL(setvbuf)(stdout, NULL, _IONBF, 0); }
