// Runs PROGRAM with this program's arguments. Windows gives a program on a pseudoconsole its standard
// handles and Wine does not, so under Wine each shell is started through one of these.
#include <windows.h>

static BOOL WINAPI leave_to_the_shell(DWORD event) {
  return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

static HANDLE open_console(const wchar_t *name) {
  static SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
  DWORD shared = FILE_SHARE_READ | FILE_SHARE_WRITE;
  return CreateFileW(name, GENERIC_READ | GENERIC_WRITE, shared, &inherited, OPEN_EXISTING, 0, NULL);
}

void start(void) {
  static STARTUPINFOW startup = {.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES};
  startup.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
  startup.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
  startup.hStdError = GetStdHandle(STD_ERROR_HANDLE);
  if (GetFileType(startup.hStdOutput) == FILE_TYPE_UNKNOWN) {
    startup.hStdInput = open_console(L"CONIN$");
    startup.hStdOutput = startup.hStdError = open_console(L"CONOUT$");
  }
  SetConsoleCtrlHandler(leave_to_the_shell, TRUE);

  PROCESS_INFORMATION child;
  DWORD code = 1;
  if (CreateProcessW(PROGRAM, GetCommandLineW(), NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child)) {
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &code);
  }
  ExitProcess(code);
}
