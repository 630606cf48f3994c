// The part of Microsoft's C runtime that is linked into every DLL: thread-local storage and static
// constructors. That library cannot be redistributed, so this stands in for it.
#include <stddef.h>

#define IN_SECTION(name) __attribute__((section(name), used))
#define DLL_PROCESS_ATTACH 1

typedef void (*Function)(void);

// The linker sorts sections by name, so each pair encloses what the compiler put between them.
IN_SECTION(".CRT$XCA") const Function constructors_start = NULL;
IN_SECTION(".CRT$XCZ") const Function constructors_end = NULL;
IN_SECTION(".CRT$XLA") const Function tls_callbacks_start = NULL;
IN_SECTION(".CRT$XLZ") const Function tls_callbacks_end = NULL;
IN_SECTION(".tls") char _tls_start = 0;
IN_SECTION(".tls$ZZZ") char _tls_end = 0;

unsigned _tls_index;
const struct {
  const void *start, *end, *index, *callbacks;
  unsigned zero_fill, characteristics;
} _tls_used = {&_tls_start, &_tls_end, &_tls_index, &tls_callbacks_start + 1, 0, 0};

// Referred to by code that uses floats, and by the type that Rust's panics are thrown as.
int _fltused;
const void *type_info_vtable[1] __asm__("??_7type_info@@6B@");

int _DllMainCRTStartup(void *module, unsigned reason, void *reserved) {
  if (reason != DLL_PROCESS_ATTACH) return 1;
  for (const volatile Function *each = &constructors_start; each < &constructors_end; each++) {
    if (*each) (*each)();
  }
  return 1;
}
