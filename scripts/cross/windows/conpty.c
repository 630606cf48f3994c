// Stands in for Microsoft's conpty.dll, whose console needs a driver that Wine lacks. It uses Wine's
// console and undoes two differences: that one takes the BEL that ends a mark for a beep, and it opens by
// clearing the screen and steps over blank rows by their number, as a full-screen program would.
#include <windows.h>

#define EXPORT __declspec(dllexport)
#define CHUNK_BYTES 16384

struct Relay {
  HANDLE from, to;
  int row, rows;
  BOOL has_opened;
  // A move of five bytes can become one line feed for each row.
  char in[CHUNK_BYTES], out[256 * CHUNK_BYTES];
};

static char *repeat(char *out, const char *text, int times) {
  for (; times > 0; times--) {
    for (const char *next = text; *next;) *out++ = *next++;
  }
  return out;
}

// If `in` starts with the opening clear or a move to a row, writes what stands for it and returns its length.
static DWORD rewrite(struct Relay *relay, const char *in, DWORD count, char **out) {
  if (count < 3 || in[0] != '\033' || in[1] != '[') return 0;
  int numbers[2] = {0, 0}, index = 0;
  DWORD at = 2;
  for (; at < count - 1 && ((in[at] >= '0' && in[at] <= '9') || in[at] == ';'); at++) {
    if (in[at] == ';') index = 1;
    else numbers[index] = 10 * numbers[index] + in[at] - '0';
  }
  if (in[at] == 'J' && numbers[0] == 2 && !relay->has_opened) {
    relay->has_opened = TRUE;
    return at + 1;
  }
  if (in[at] != 'H') return 0;
  int row = numbers[0] ? numbers[0] - 1 : 0;
  *out = repeat(*out, "\r", 1);
  *out = repeat(*out, "\n", row - relay->row);
  *out = repeat(*out, "\033[A", relay->row - row);
  *out = repeat(*out, "\033[C", numbers[1] - 1);
  relay->row = row;
  return at + 1;
}

static DWORD WINAPI relay(void *argument) {
  struct Relay *relay = argument;
  const char *in = relay->in;
  for (DWORD count; ReadFile(relay->from, relay->in, CHUNK_BYTES, &count, NULL) && count > 0;) {
    char *out = relay->out;
    BOOL in_mark = FALSE;
    for (DWORD at = 0; at < count;) {
      if (in_mark && (unsigned char)in[at] < ' ') {
        *out++ = '\a';
        in_mark = FALSE;
      }
      in_mark |= at + 2 < count && in[at] == '\033' && in[at + 1] == ']' && in[at + 2] == '7';
      if (in[at] == '\n' && relay->row < relay->rows - 1) relay->row++;
      DWORD taken = rewrite(relay, in + at, count - at, &out);
      if (taken) at += taken;
      else *out++ = in[at++];
    }
    if (in_mark) *out++ = '\a';
    WriteFile(relay->to, relay->out, out - relay->out, &count, NULL);
  }
  CloseHandle(relay->from);
  CloseHandle(relay->to);
  LocalFree(relay);
  return 0;
}

EXPORT HRESULT ConptyCreatePseudoConsole(COORD size, HANDLE input, HANDLE output, DWORD flags, HPCON *console) {
  struct Relay *state = LocalAlloc(LMEM_ZEROINIT, sizeof *state);
  state->rows = size.Y;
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
