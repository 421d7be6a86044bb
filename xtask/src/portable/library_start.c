// What GCC's start files do in a shared library, and zig's do not.

__attribute__((visibility("hidden"))) void *__dso_handle = &__dso_handle;
__attribute__((weak)) void __gmon_start__(void);
void __cxa_finalize(void *library);

// By this call we learn that a library is being loaded. It must return here, since that tells which.
__attribute__((constructor, disable_tail_calls)) static void announce(void) {
    if (__gmon_start__) __gmon_start__();
}

// Exit handlers from a constructor would otherwise run after the destructors of the libraries that they call.
__attribute__((destructor)) static void run_exit_handlers(void) { __cxa_finalize(__dso_handle); }
