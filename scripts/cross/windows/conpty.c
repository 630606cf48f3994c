// Stands in for Microsoft's conpty.dll, whose console needs a driver that Wine lacks. It uses Wine's
// console, which takes the BEL that ends a mark for a beep, and puts that back.
#include <windows.h>

#define EXPORT __declspec(dllexport)
#define CHUNK_BYTES 16384

struct Relay {
  HANDLE from, to;
  char in[CHUNK_BYTES], out[2 * CHUNK_BYTES];
};

static DWORD WINAPI relay(void *argument) {
  struct Relay *relay = argument;
  const char *in = relay->in;
  for (DWORD count; ReadFile(relay->from, relay->in, CHUNK_BYTES, &count, NULL) && count > 0;) {
    DWORD length = 0;
    BOOL in_mark = FALSE;
    for (DWORD at = 0; at < count; at++) {
      if (in_mark && (unsigned char)in[at] < ' ') {
        relay->out[length++] = '\a';
        in_mark = FALSE;
      }
      in_mark |= at + 2 < count && in[at] == '\033' && in[at + 1] == ']' && in[at + 2] == '7';
      relay->out[length++] = in[at];
    }
    if (in_mark) relay->out[length++] = '\a';
    WriteFile(relay->to, relay->out, length, &count, NULL);
  }
  CloseHandle(relay->from);
  CloseHandle(relay->to);
  LocalFree(relay);
  return 0;
}

EXPORT HRESULT ConptyCreatePseudoConsole(COORD size, HANDLE input, HANDLE output, DWORD flags, HPCON *console) {
  struct Relay *state = LocalAlloc(LMEM_FIXED, sizeof *state);
  HANDLE self = GetCurrentProcess(), to_relay;
  CreatePipe(&state->from, &to_relay, NULL, 0);
  DuplicateHandle(self, output, self, &state->to, 0, FALSE, DUPLICATE_SAME_ACCESS);
  HRESULT result = CreatePseudoConsole(size, input, to_relay, flags, console);
  CloseHandle(to_relay);
  CloseHandle(CreateThread(NULL, 0, relay, state, 0, NULL));
  return result;
}

EXPORT HRESULT ConptyResizePseudoConsole(HPCON console, COORD size) {
  return ResizePseudoConsole(console, size);
}

EXPORT void ConptyClosePseudoConsole(HPCON console) {
  ClosePseudoConsole(console);
}
